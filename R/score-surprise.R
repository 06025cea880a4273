# How surprising each cell is, given the rest of its row.

# Each bin's mean log density within itself.
typical_log_within <- function(column) {
  typical <- numeric(column$num_bins)
  if (column$kind == "number") {
    bins <- rep(seq_len(column$num_values), each = 8)
    numbers <- decode_number(column, bins, (1:8 - 0.5) / 8)
    logs <- log_density_within(column, numbers)
    # An age of 11.5311 that two people share is a spike of enormous density.
    # It must not make the ages around it look rare, so it counts as spread out.
    pieces <- column$pieces
    is_spike <- numbers %in%
      pieces$exact &
      bins %in% pieces$bin[is.na(pieces$exact)]
    widths <- diff(column$edges) * position_length(column$lattice)
    logs[is_spike] <- -log(widths[bins[is_spike]])
    typical[seq_len(column$num_values)] <- colMeans(matrix(logs, 8))
  }
  typical
}

# Other bins count whole, or not at all. The value's own bin counts as far as
# the value's density is typical of it, which is little for one far outside the
# data.
cell_surprises <- function(model, run, bins, column, x, with_na, cells) {
  own <- bins[[column$name]]
  typical <- typical_log_within(column)
  # `min_count` moved the rare values, so a real one may lie where the model has
  # none. Its place within its bin then says nothing.
  within <- if (isTRUE(model$settings$min_count > 1)) {
    c(0, typical)[replace(own, is.na(own), 0) + 1]
  } else {
    log_within(column, x)
  }
  # A formula's state codes its branches as numbers, so it has no distances.
  is_measured <- column$kind == "number" &&
    column$num_values > 1 &&
    column$name %in% names(table_columns(model))
  is_thin <- seq_len(column$num_bins) %in%
    which(column$masses * model$num_rows < few_sharing_rows)
  is_stray <- if (is_measured) are_stray_bins(column)
  judge_cells(
    model,
    run,
    bins,
    column,
    with_na,
    function(chances, errors, rows) {
      at <- cbind(seq_along(rows), own[rows])
      densities <- log(chances) + rep(typical, each = length(rows))
      counted <- 1 * (densities <= log(chances[at]) + within[rows] + 1e-9)
      known <- at[!is.na(own[rows]), , drop = FALSE]
      counted[known] <- pmin(exp(within[rows] - typical[own[rows]]), 1)[known[,
        1
      ]]
      tail <- pmin(pmax(rowSums(chances * counted), 1e-300), 1)
      far <- if (is_measured) {
        # Stray values count only where the row makes them the rule, as its
        # species may an elephant's weight.
        is_told <- row_sums(chances[, is_stray, drop = FALSE]) >
          told_stray_chance
        chances[!is_told, is_stray] <- 1e-12
        # A few rows do not vouch for their own bin.
        chances[known[is_thin[known[, 2]], , drop = FALSE]] <- 1e-12
        surprise_of_distance(column, chances, as_number(column, x)[rows])
      }
      cbind(pmax(-log(tail), far %||% 0), rowSums(errors * counted) / tail)
    },
    cells
  )
}

# The share of a cell's distribution that lies beyond each of its fences. An
# error that the model has learnt is found while it has less than this.
cell_fence_share <- 0.1

# A model that has learnt an error by heart may give it an even chance.
told_stray_chance <- 0.75

# So many rows may well share one error.
few_sharing_rows <- 10

# Five pulses that were typed as 999 teach the model that 999 is about as likely
# as 120. So a number is also judged by how far it lies from what is expected,
# as if its chance fell smoothly from the row's own fences.
surprise_of_distance <- function(column, chances, numbers) {
  inner <- 4 * cell_fence_share
  probs <- c(cell_fence_share, inner, 1 - inner, 1 - cell_fence_share)
  ends <- bin_quantiles(t(chances), column, probs)
  least <- least_fence_scale(column)
  beyond <- function(fence, inner, side) {
    side * (numbers - fence) / pmax(abs(fence - inner) / log(4), least)
  }
  distance <- pmax(
    beyond(ends[, 1], ends[, 2], -1),
    beyond(ends[, 4], ends[, 3], 1)
  )
  surprise_beyond(distance, cell_fence_share, least = 1)
}

# Such as half a child. No training row had a value of that kind.
is_off_lattice <- function(column, x) {
  if (column$kind != "number" || column$lattice$step == 0) {
    return(FALSE)
  }
  numbers <- as_number(column, x)
  positions <- to_position(column$lattice, numbers)
  (abs(positions - round(positions)) > 0.01 &
    !numbers %in% column$pieces$exact) %in%
    TRUE
}

# With no `na`, a missing cell is a state to the other cells, and is not judged.
surprises <- function(model, run, table, na) {
  columns <- table_columns(model)[intersect(
    names(table_columns(model)),
    names(table)
  )]
  implied <- with_implied(model, table, na %||% "state")
  bins <- encode_implied(model, implied, na %||% "state", on_unseen = identity)
  cells <- if (!is.null(model$response)) cells_of(model, implied)
  answers <- lapply(columns, function(column) {
    x <- table[[column$name]]
    answer <- matrix(0, nrow(table), 2)
    for (judged in stand_ins_for(model, column)) {
      part <- cell_surprises(
        model,
        run,
        without_departures(model, bins, implied, column$name),
        judged,
        implied[[judged$name]],
        identical(na, "state") || judged$num_values == 0,
        cells
      )
      is_higher <- !(part[, 1] < answer[, 1]) %in% TRUE
      answer[is_higher, ] <- part[is_higher, ]
    }
    answer[, 1] <- pmax(
      answer[, 1],
      least_surprises(model, table, column),
      surprises_of_own_values(model, implied, column)
    )
    answer[is_known(x) & is.na(encode_column(column, x, "unknown")), 1] <- Inf
    answer[!is_known(x) & !identical(na, "state"), ] <- NA
    answer
  })
  gather <- function(j) {
    matrix(
      as.double(unlist(lapply(answers, function(x) x[, j]))),
      nrow(table),
      length(columns),
      dimnames = list(NULL, names(columns))
    )
  }
  list(estimate = gather(1), se = gather(2))
}

# A wrong value of a formula's source makes its row depart from the formula. If
# that happens often, the departure would explain the very value that caused it,
# so it is unknown while the source is judged.
without_departures <- function(model, bins, implied, source) {
  for (rule in of_kind(model$rules, "computed")) {
    if (!is.null(rule$state) && source %in% rule$sources) {
      branch <- branch_of(implied[[rule$state$name]], rule$state$spec)
      bins[[rule$state$name]][which(branch != 1)] <- NA
    }
  }
  bins
}

# Five incomes of 9999999 that break `income == rate * hours` teach the model
# that an exception is 9999999. So a value of the column's own is also judged by
# how far it lies from the whole column, unless it is a code that many rows
# have.
surprises_of_own_values <- function(model, implied, column) {
  rule <- Find(
    function(rule) identical(rule$dependent, column$name),
    model$rules
  )
  if (is.null(rule$state) || column$kind != "number" || column$num_values < 2) {
    return(0)
  }
  states <- implied[[rule$state$name]]
  branch <- branch_of(states, rule$state$spec)
  x <- implied[[column$name]]
  # Twenty ages in months may have got a formula to themselves.
  is_stray <- are_stray_bins(column)[encode_column(column, x, "unknown")]
  is_own <- branch %in%
    0 &
    !states %in% rule$state$spec$codes |
    (branch > 1 & is_stray) %in% TRUE
  numbers <- as_number(column, x)
  is_own * surprise_of_distance(column, rbind(column$masses), numbers)
}

# What is odd about a value whatever its bin's chance: it breaks a formula, lies
# off its lattice, or is wild.
least_surprises <- function(model, table, column) {
  x <- table[[column$name]]
  pmax(
    -log_clash_penalty * (count_breaches(model, table, column$name) > 0),
    log(model$num_rows + 1) * is_off_lattice(column, x),
    if (column$kind == "number") {
      pmax(
        surprise_beyond_fences(column, as_number(column, x)),
        surprise_of_stray_code(column, x)
      )
    } else {
      0
    }
  )
}

# Values in the wrong unit, or a code for a missing value, may have up to this
# share of the rows.
stray_share <- 0.05

# The least void before stray values, as a multiple of the span of the column's
# bulk. A code is surprising whatever its row says, so it must lie further out.
stray_voids <- c(value = 0.35, code = 2)

# Whether each bin lies past such a void, as heights in centimetres do among
# those in inches.
are_stray_bins <- function(column, kind = "value") {
  means <- bin_means(column)
  shares <- cumsum(column$masses[seq_along(means)])
  bins <- seq_len(column$num_bins)
  if (length(means) < 3 || length(shares) == 0) {
    return(bins < 0)
  }
  bulk <- findInterval(c(stray_share, 1 - stray_share), shares / max(shares))
  span <- diff(means[bulk + 1])
  voids <- which(diff(means) > stray_voids[[kind]] * span & span > 0)
  bins <= max(voids[voids <= bulk[1]], 0) |
    bins > min(voids[voids > bulk[2]], Inf) & bins <= length(means)
}

# An age of 999 in 2% of the rows has a bin of its own, and the rest of its row
# may even tell it. One value that fills a stray bin is a code all the same, and
# scores by its distance from the whole column.
surprise_of_stray_code <- function(column, x) {
  bins <- encode_column(column, x, "unknown")
  numbers <- as_number(column, x)
  is_code <- are_stray_bins(column, "code")[bins] &
    abs(numbers - bin_means(column)[bins]) <= 1e-9 * abs(numbers)
  if (!any(is_code, na.rm = TRUE)) {
    return(0)
  }
  far <- surprise_of_distance(column, rbind(column$masses), numbers)
  ifelse(is_code %in% TRUE, far, 0)
}
