"""Tree ensembles as flat arrays, whichever library grew them."""
