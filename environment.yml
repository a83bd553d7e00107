# R, its packages and rpy2 come from conda-forge; `make setup` adds the Python
# dependencies listed in pyproject.toml with pip.
name: rangerpdp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - rpy2=3.6.6
  - r-ranger
  - r-gbm
  - r-mass
