"""Where R is, and the commands that install what is missing."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

INSTALL_R = (
    "Install it with `conda install -c conda-forge r-base r-ranger r-gbm r-mass` or "
    "`sudo apt install r-base r-base-dev r-cran-ranger r-cran-gbm r-cran-mass`, "
    "or set R_HOME to an R that you have."
)


def prefer_own_r() -> None:
    """Use a conda environment's R even if the environment is not activated.

    Its rpy2 is built against that R, and dies if it meets the system's.
    """
    own = Path(sys.prefix, "lib", "R")
    if own.is_dir() and not os.environ.get("R_HOME"):
        os.environ["R_HOME"] = str(own)


def has_r() -> bool:
    """Whether there is an R to try, working or not. On Windows only rpy2 can tell."""
    prefer_own_r()
    return bool(os.environ.get("R_HOME") or shutil.which("R")) or os.name == "nt"


def install_command(package: str) -> str:
    """The shell command that installs an R package into the R in use."""
    home = Path(os.environ.get("R_HOME", "")).resolve()
    if (home.parent.parent / "conda-meta").is_dir():
        tool = next((name for name in ("micromamba", "mamba") if shutil.which(name)), "conda")
        return f"{tool} install -p {home.parent.parent} -c conda-forge r-{package.lower()}"
    from_cran = (
        f'Rscript -e \'install.packages("{package}", repos = "https://cloud.r-project.org")\''
    )
    if home == Path("/usr/lib/R") and shutil.which("apt"):
        return f"sudo apt install r-cran-{package.lower()} || {from_cran}"
    return from_cran


def r_sources() -> Path:
    """The folder of R files: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).resolve().parents[1]
    return package / "r" if (package / "r").is_dir() else package.parent / "r"
