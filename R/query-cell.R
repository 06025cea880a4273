# How likely each row's own value of one column is, given the rest of the row.

# Calls judge(chances, errors, rows) on batches of rows, whose chances of the
# column's bins fit in memory, and binds the columns that it returns.
judge_cells <- function(model, run, bins, column, with_na, judge) {
  rows <- seq_along(bins[[1]])
  bins[[match(column$name, names(bins))]][] <- NA
  batches <- split(rows, (rows - 1) %/% (2^22 %/% column$num_bins))
  do.call(rbind, c(list(matrix(0, 0, 2)), lapply(unname(batches), function(rows) {
    chances <- predict_column(model, for_rows(run, rows), lapply(bins, `[`, rows), column, "bins", with_na = with_na)
    judge(chances, attr(chances, "mc_se") %||% (0 * chances), rows)
  })))
}

# The log density of each value within its bin, which is 0 for a category or NA.
log_within <- function(column, x) {
  within <- if (column$kind == "number") log_density_within(column, as_number(column, x)) else numeric(length(x))
  replace(within, is.na(within), 0)
}

# NA where the value is unknown, and -Inf where training never had it.
cell_log_densities <- function(model, run, table, column, na) {
  check_has_columns(table, column$name, "newdata")
  bins <- encode_table(model, table, na)
  own <- bins[[column$name]]
  x <- table[[column$name]]
  answers <- judge_cells(model, run, bins, column, na == "state", function(chances, errors, rows) {
    at <- cbind(seq_along(rows), own[rows])
    cbind(log(pmax(chances[at], 1e-300)), errors[at] / pmax(chances[at], 1e-300))
  })
  is_unseen <- is.na(own) & is_known(x)
  list(
    estimate = replace(answers[, 1] + log_within(column, x), is_unseen, -Inf),
    se = replace(answers[, 2], is_unseen, 0),
    first = number_patterns(bins)
  )
}

# Each bin's mean log density within itself.
typical_log_within <- function(column) {
  typical <- numeric(column$num_bins)
  if (column$kind == "number") {
    bins <- rep(seq_len(column$num_values), each = 8)
    logs <- log_density_within(column, decode_number(column, bins, (1:8 - 0.5) / 8))
    typical[seq_len(column$num_values)] <- colMeans(matrix(logs, 8))
  }
  typical
}

# Other bins count whole, or not at all. The value's own bin counts as far as the
# value's density is typical of it, which is little for one far outside the data.
cell_surprises <- function(model, run, bins, column, x, with_na) {
  own <- bins[[column$name]]
  typical <- typical_log_within(column)
  within <- log_within(column, x)
  answers <- judge_cells(model, run, bins, column, with_na, function(chances, errors, rows) {
    at <- cbind(seq_along(rows), own[rows])
    densities <- log(chances) + rep(typical, each = length(rows))
    counted <- 1 * (densities <= log(chances[at]) + within[rows] + 1e-9)
    known <- at[!is.na(own[rows]), , drop = FALSE]
    counted[known] <- pmin(exp(within[rows] - typical[own[rows]]), 1)[known[, 1]]
    tail <- pmin(pmax(rowSums(chances * counted), 1e-300), 1)
    cbind(-log(tail), rowSums(errors * counted) / tail)
  })
  answers[is.na(own) & is_known(x), ] <- rep(c(Inf, 0), each = sum(is.na(own) & is_known(x)))
  answers
}

# With no `na`, a missing cell is a state to the other cells, and is not judged.
surprises <- function(model, run, table, na) {
  bins <- encode_table(model, table, na %||% "state", on_unseen = identity)
  columns <- model$columns[intersect(names(model$columns), names(table))]
  answers <- lapply(columns, function(column) {
    x <- table[[column$name]]
    answer <- cell_surprises(model, run, bins, column, x, identical(na, "state") || column$num_values == 0)
    answer[!is_known(x) & !identical(na, "state"), ] <- NA
    answer
  })
  gather <- function(j) {
    matrix(as.double(unlist(lapply(answers, function(x) x[, j]))), nrow(table), length(columns), dimnames = list(NULL, names(columns)))
  }
  list(estimate = gather(1), se = gather(2))
}
