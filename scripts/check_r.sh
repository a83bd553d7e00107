#!/bin/sh
# Checks the R package, which builds its vignette, and renders the Quarto example.
set -eu
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH="$checkout/.venv/bin:$PATH"
RETICULATE_PYTHON=$(command -v python)
export RETICULATE_PYTHON

cp -r r examples/r_and_python.qmd "$scratch"
cd "$scratch"
Rscript -e 'roxygen2::roxygenise("r", load_code = "source")' >/dev/null 2>&1
diff -r r/man "$checkout/r/man" && diff r/NAMESPACE "$checkout/r/NAMESPACE" ||
  { echo "The help pages are stale: run roxygen2::roxygenise(\"r\")." >&2; exit 1; }

R CMD build r
# Without a repository to ask, the check looks for cycles among dependencies locally.
mkdir -p none/src/contrib && touch none/src/contrib/PACKAGES
echo "options(repos = c(CRAN = 'file://$scratch/none'))" >profile
R_PROFILE_USER=$scratch/profile R CMD check --no-manual rangerpdp_*.tar.gz ||
  { cat rangerpdp.Rcheck/tests/*.fail; exit 1; }
! grep '^Status:.*WARNING' rangerpdp.Rcheck/00check.log || exit 1
# Examples, tests and the vignette's code are all skipped where Python is not ready.
grep -q 'data:image/png' rangerpdp.Rcheck/rangerpdp/doc/rangerpdp.html

# conda's Quarto finds its parts through variables that activation would set.
CONDA_PREFIX=$(dirname "$(dirname "$RETICULATE_PYTHON")")
export CONDA_PREFIX
for settings in "$CONDA_PREFIX"/etc/conda/activate.d/*quarto*.sh; do
  [ ! -f "$settings" ] || . "$settings"
done
R_LIBS=$scratch/rangerpdp.Rcheck quarto render r_and_python.qmd
grep -q 'data:image/png' r_and_python.html
