# Weights, and what they and repeated rows are evidence of.

read_weights <- function(weights, table, look_in_table, hint = NULL) {
  visible <- look_in_table & names(table) %in% all.vars(weights)
  weights <- tryCatch(
    rlang::eval_tidy(weights, unclass(table)[visible]),
    error = function(e) {
      fail_argument(
        "`weights` could not be evaluated: ",
        conditionMessage(e),
        hint = hint
      )
    }
  )
  if (is.null(weights)) {
    return(rep(1, nrow(table)))
  }
  if (!is.numeric(weights) || length(weights) != nrow(table)) {
    fail_argument(
      "`weights` must be ",
      counted(nrow(table), "number"),
      ", one for each row, not ",
      describe(weights),
      "."
    )
  }
  if (!all(is.finite(weights) & weights >= 0)) {
    fail_argument("`weights` must be finite and not negative, with no NA.")
  }
  if (!any(weights > 0)) {
    fail_argument("`weights` are all 0.")
  }
  as.double(weights)
}

choose_weight_type <- function(weights, weight_type) {
  if (!is.null(weight_type)) {
    check_choice(weight_type, c("frequency", "sampling"))
    return(weight_type)
  }
  if (any(weights != round(weights))) "sampling" else "frequency"
}

# The weights as numbers of rows. Sampling weights have no scale of their own,
# and sum to Kish's effective number.
as_row_counts <- function(weights, weight_type) {
  if (weight_type == "sampling") {
    weights <- weights / max(weights)
    return(pmax(weights * sum(weights) / sum(weights^2), 1e-100))
  }
  if (sum(weights) < 1 || sum(weights) > 1e12) {
    fail_argument(
      "Frequency `weights` must sum to between 1 and 1e12, not ",
      format(sum(weights)),
      ".",
      hint = "If they do not count rows, use `weight_type = \"sampling\"`."
    )
  }
  weights
}

# A table of counts has some small ones, or few possible rows.
look_like_sampling <- function(table, weights) {
  stats::quantile(weights, 0.1) >= 10 &&
    length(weights) > 20 &&
    !has_few_cells(table, length(weights))
}

mention_sampling_weights <- function(weights) {
  mention(
    "`weights` are whole, so they count rows: ",
    counted(sum(weights)),
    " in all. They look like sampling weights.",
    hint = "Say which, as `weight_type = \"sampling\"` or \"frequency\"."
  )
}

# Whether so few rows are possible that `num_rows` would repeat by chance.
has_few_cells <- function(table, num_rows) {
  log_cells <- 0
  for (x in table) {
    log_cells <- log_cells + log(count_likely_values(x))
    if (log_cells > log(20 * num_rows)) {
      return(FALSE)
    }
  }
  TRUE
}

count_likely_values <- function(x) {
  values <- sorted_values(category_cells(x))
  if (
    is_text(values) ||
      is.factor(x) ||
      length(values) <= 12 ||
      !all(is.finite(values))
  ) {
    return(max(length(values), 1))
  }
  lattice <- find_lattice(as.double(values), may_step = TRUE)
  bulk <- stats::quantile(values, c(0.25, 0.75), names = FALSE, type = 1)
  if (lattice$step == 0) Inf else diff(to_position(lattice, bulk)) + 1
}
