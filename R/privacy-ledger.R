# The curator: the one holder of the data in a private fit.
#
# The fitter never has the data. It hands ask_curator() a query, and gets a
# noisy answer, whose cost in zero-concentrated privacy (rho) is written in the
# ledger. A query is a function of the curator's `vault`, whose `table` has the
# rows. It may keep its workings there.

# The largest rho that is within epsilon and delta, by Corollary 13 of Canonne,
# Kamath and Steinke. Any order gives a valid bound, so the search need not be
# exact.
rho_within <- function(epsilon, delta) {
  order <- 1 + exp(seq(-12, 25, by = 0.002))
  slack <- log(delta) + log(order - 1) - order * log1p(-1 / order)
  max((epsilon + slack / (order - 1)) / order)
}

# The share of delta that pays for levels which few people have slipping past
# their threshold, if any levels are to be found.
threshold_share <- 0.1

new_curator <- function(table, privacy, num_thresholds) {
  spare <- if (num_thresholds > 0) threshold_share * privacy$delta else 0
  rlang::new_environment(list(
    vault = rlang::new_environment(list(table = table)),
    rho = rho_within(privacy$epsilon, privacy$delta - spare),
    threshold_delta = spare / max(num_thresholds, 1),
    ledger = list()
  ))
}

rho_spent <- function(curator) sum(vapply(curator$ledger, `[[`, 1, "rho"))

rho_left <- function(curator) curator$rho - rho_spent(curator)

# Past this, the sampler's whole numbers would not be exact.
max_noise_parts <- 2^22

# Adding or removing a unit changes the `query`'s answer by at most
# `sensitivity`: in total, for the `kind`s "counts" and "levels", and in each
# score, for a "choice". It costs at most `rho`.
ask_curator <- function(curator, what, kind, rho, sensitivity, query) {
  rho <- min(rho, rho_left(curator)) * (1 - 1e-9)
  if (kind == "choice") {
    scale <- ceiling(sensitivity / sqrt(2 * rho))
  } else {
    scale <- ceiling(noise_parts * sensitivity / sqrt(2 * rho)) / noise_parts
    if (!isTRUE(scale * noise_parts <= max_noise_parts)) {
      fail_argument("`epsilon` is too small for so many columns or `max_rows`.")
    }
  }
  entry <- list(
    what = what,
    kind = kind,
    sensitivity = sensitivity,
    scale = scale,
    rho = sensitivity^2 / (2 * scale^2)
  )
  curator$ledger <- c(curator$ledger, list(entry))
  answer <- with_noise(query(curator$vault), entry, curator$threshold_delta)
  structure(answer, sd = scale)
}

# A level that only one unit has passes the threshold with the chance `delta`.
# Those that pass are sorted, as their order in the data is not public.
with_noise <- function(truth, entry, delta) {
  if (entry$kind == "choice") {
    return(exponential_choice(truth, entry$scale))
  }
  noisy <- truth + discrete_gaussian(length(truth), entry$scale * noise_parts)
  if (entry$kind == "counts") {
    return(noisy)
  }
  least <- entry$sensitivity +
    entry$scale * sqrt(2 * log(entry$sensitivity / delta))
  passed <- noisy[noisy > least]
  passed[order(as.character(names(passed)), method = "radix")]
}

ledger_table <- function(curator) {
  field <- function(name, like) vapply(curator$ledger, `[[`, like, name)
  data.frame(
    what = field("what", ""),
    sensitivity = field("sensitivity", 1),
    scale = field("scale", 1),
    rho = field("rho", 1)
  )
}
