# Where R is the host: the environment through which the R package asks and is answered.

exchange_item <- function(name) getOption("rangerpdp.exchange")[[name]]

exchange_take <- function(name) described_value(exchange_item(name))

exchange_handle <- function(name) if (!is.null(exchange_item(name))) keep(exchange_item(name))

exchange_give <- function(answer) {
  assign("answer", answer, getOption("rangerpdp.exchange"))
  NULL
}

# An argument, with what Python needs to know of its type. What is marked "AsIs" is a list even
# if it has one element.
described_value <- function(x) {
  if (is.null(x) || is.raw(x) || inherits(x, "rangerpdp_keep")) {
    list(kind = "plain", value = x)
  } else if (is.data.frame(x)) {
    list(kind = "frame", value = frame_parts(x)[c("names", "parts")])
  } else if (is.list(x) && !inherits(x, "POSIXlt")) {
    list(kind = "list", value = lapply(x, described_value))
  } else {
    single <- length(x) == 1 && !inherits(x, "AsIs")
    part <- column_part(x, "an argument")
    # Most arguments are text, which needs no description.
    if (part$kind == "text") part <- part$levels[part$values + 1]
    list(kind = if (single) "scalar" else "vector", value = part)
  }
}

apply_function <- function(fun, values) {
  answer <- fun(values)
  if (!is.numeric(answer) && !is.logical(answer)) {
    bad_input(option("transform"), " must return numbers, not ", class(answer)[1], " values.")
  }
  as.double(answer)
}
