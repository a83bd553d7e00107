"""The Python half of the R package, for when R is the host and calls in through reticulate.

rpy2 attaches to that same R. Requests and answers pass through an R environment and the
package's own conversions, so that factors and missing values arrive as they left.
"""
