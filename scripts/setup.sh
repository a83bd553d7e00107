#!/bin/sh
# Builds .venv with Python, R, the R packages and rangerpdp. Run it through `make setup`.
# With the argument `dev` it adds what the tests and checks need, which the demo does not.
set -eu

give_up() {
  echo "rangerpdp needs Python 3.11 or later, and R with ranger, gbm and MASS. Either:" >&2
  echo "  install micromamba, mamba or conda, which brings all of them; or" >&2
  echo "  install R and Python, and run in R: install.packages(c('ranger', 'gbm', 'MASS'))" >&2
  exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

r_is_ready() {
  has Rscript && Rscript -e 'for (p in c("ranger", "gbm", "MASS")) loadNamespace(p)' >/dev/null 2>&1
}

apt_install() {
  has apt-get || return 1
  as_root=""
  [ "$(id -u)" = 0 ] || { has sudo && as_root=sudo; } || return 1
  $as_root apt-get update -q &&
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "$@"
}

with_conda() {
  rm -rf .venv
  if has micromamba; then
    micromamba create -y -q -p "$PWD/.venv" -f environment.yml
  elif has mamba; then
    mamba env create -y -q -p "$PWD/.venv" -f environment.yml
  elif has conda; then
    conda env create -q -p "$PWD/.venv" -f environment.yml
  else
    return 1
  fi
}

with_system_r() {
  rm -rf .venv
  # Without r-base-dev, rpy2's compiled part silently fails to build.
  if ! r_is_ready || { has dpkg && dpkg -s r-base-core >/dev/null 2>&1 && ! dpkg -s r-base-dev >/dev/null 2>&1; }; then
    apt_install r-base-core r-base-dev r-cran-ranger r-cran-gbm r-cran-mass r-cran-survival \
      python3-venv python3-dev || true
  fi
  r_is_ready && python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || return 1
  python3 -m venv .venv || { apt_install python3-venv python3-dev && python3 -m venv .venv; }
}

add_r_packages() {
  for tool in micromamba mamba conda; do
    if has $tool; then
      $tool install -y -q -p "$PWD/.venv" --override-channels -c conda-forge --file tests/r-packages.txt
      return
    fi
  done
}

if [ "${1:-}" = dev ]; then
  [ ! -d .venv/conda-meta ] || add_r_packages
  project='.[dev]'
else
  with_conda || with_system_r || give_up
  project='.[explore]'
fi
# rpy2 builds against the first R on the PATH.
PATH="$PWD/.venv/bin:$PATH" .venv/bin/python -m pip install -q -e "$project"
