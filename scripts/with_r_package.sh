#!/bin/sh
# Runs a command with .venv's programs, and the R package installed in a scratch library.
set -eu
library=$(mktemp -d)
trap 'rm -rf "$library"' EXIT
PATH="$PWD/.venv/bin:$PATH"
R CMD INSTALL -l "$library" r >"$library/log" 2>&1 || { cat "$library/log" >&2; exit 1; }
R_LIBS=$library RETICULATE_PYTHON=$(command -v python) "$@"
