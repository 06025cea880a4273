# The inputs of a learner: bins for its trees, and a design matrix for its ridge
# fit. Inputs come as a list of plain columns, in which a category is a factor.

# A column of any type as a learner's input.
as_input <- function(x) {
  if (!is_category(x) || is.ordered(x)) {
    return(as.double(category_cells(x)))
  }
  cells <- category_cells(x)
  factor(cells, unique(cells[!is.na(cells)]))
}

# A slope is not followed beyond this many interquartile ranges.
design_reach <- 4

# Rarer levels share a bin.
max_input_levels <- 250

learn_input <- function(x, num_bins) {
  if (is.factor(x)) {
    counts <- tabulate(x, nlevels(x))
    kept <- min(sum(counts > 0), max_input_levels)
    return(list(levels = levels(x)[order(-counts)[seq_len(kept)]]))
  }
  sorted <- sort(x[is.finite(x)], method = "quick")
  if (length(sorted) == 0) {
    sorted <- 0
  }
  values <- unique(sorted)
  lasts <- if (length(values) <= num_bins) {
    seq_along(values)
  } else {
    places <- ceiling(length(sorted) * seq_len(num_bins) / num_bins)
    unique(match(sorted[c(1, places)], values))
  }
  lasts <- lasts[lasts < length(values)]
  quartiles <- sorted[ceiling(length(sorted) * c(0.25, 0.75))]
  reach <- design_reach * diff(quartiles)
  list(
    cuts = values[lasts] / 2 + values[lasts + 1] / 2,
    ends = if (reach > 0) quartiles + c(-reach, reach) else range(values),
    centre = mean(quartiles),
    has_na = anyNA(x)
  )
}

# The inputs, with no ends to those whose slope holds in their tails too. A few
# rows out there are too few for trees to trace a line through.
with_straight_tails <- function(inputs, columns, y) {
  has_tail <- function(input, x) {
    !is.factor(x) && any(x < input$ends[1] | x > input$ends[2], na.rm = TRUE)
  }
  tailed <- which(as.logical(Map(has_tail, inputs, columns)))
  if (length(tailed) == 0) {
    return(inputs)
  }
  free <- inputs
  free[tailed] <- lapply(inputs[tailed], `[[<-`, "ends", c(-Inf, Inf))
  design <- encode_inputs(inputs, columns, length(y))$design
  beyond <- encode_inputs(free, columns, length(y))$design - design
  at <- which(colSums(beyond != 0) > 0)
  fit <- stats::lm.fit(design, y)
  further <- beyond[, at, drop = FALSE] *
    rep(fit$coefficients[at], each = length(y))
  straight <- tailed[which(
    colSums((fit$residuals - further)^2) < sum(fit$residuals^2)
  )]
  replace(inputs, straight, free[straight])
}

# Counted from 0, which is for NA. An unseen level has the bin after it.
input_bins <- function(input, x) {
  c(encode_inputs(list(input), list(x), length(x), FALSE)$rows)
}

# The `rows` of bins on their `grid`, and the `design`: a column of ones, then a
# number's value and its NA, or a factor's 30 commonest levels. `inputs` are
# from learn_input(). A constant stands in if there are none.
encode_inputs <- function(inputs, columns, num_rows, with_design = TRUE) {
  request <- mget(c("inputs", "columns", "num_rows", "with_design"))
  encoded <- .Call(ffi_encode_inputs, c(request, num_threads = 1, kernel = 0))
  inputs <- if (length(inputs) > 0) unname(inputs) else list(list(cuts = NULL))
  encoded$grid <- bare_grid(
    vapply(inputs, function(x) length(c(x$cuts, x$levels)) + 2L, 1L),
    vapply(inputs, function(x) is.null(x$levels), NA)
  )
  encoded
}

# The design alone, of the columns that it is learnt from.
design_of <- function(columns, num_rows) {
  encode_inputs(lapply(columns, learn_input, 2), columns, num_rows)$design
}

bare_grid <- function(num_bins, ordered) {
  list(
    num_bins = num_bins,
    ordered = ordered,
    walls = logical(sum(num_bins)),
    base = integer(sum(num_bins))
  )
}

input_rows <- function(encoded, rows) {
  encoded$rows <- encoded$rows[rows, , drop = FALSE]
  encoded$design <- encoded$design[rows, , drop = FALSE]
  encoded
}

# With a number that has no NA as one more input, for the trees only.
with_tree_input <- function(encoded, input, x) {
  encoded$rows <- cbind(encoded$rows, input_bins(input, x))
  encoded$grid <- bare_grid(
    c(encoded$grid$num_bins, length(input$cuts) + 2L),
    c(encoded$grid$ordered, TRUE)
  )
  encoded
}

# Enough to rank inputs by, unless a table is long enough to use faint ones.
screened_rows <- 2500

# The places of the `most` columns that a learner is to use, as its time goes
# with their number. The first `num_sure` are among them. Half the others are
# those whose bins explain most of `y`, and the rest explain most of what those
# leave, which finds an input that tells only beside another.
telling_inputs <- function(y, columns, most, num_sure = 0) {
  if (length(columns) <= most) {
    return(seq_along(columns))
  }
  rows <- rows_by_weight(rep(1, length(y)), max(screened_rows, length(y) %/% 8))
  targets <- standard_targets(y[rows])
  bins <- lapply(columns, function(x) {
    input_bins(learn_input(x[rows], 24), x[rows])
  })
  with_strongest <- function(chosen, targets, count) {
    strengths <- vapply(bins, strength_of_bins, 1, targets)
    utils::head(union(chosen, order(-strengths)), count)
  }
  chosen <- with_strongest(seq_len(num_sure), targets, (most + num_sure) %/% 2)
  left <- apply(targets, 2, function(target) {
    means <- vapply(bins[chosen], bin_means_of, target, target)
    stats::.lm.fit(cbind(1, means), target)$residuals
  })
  sort(with_strongest(chosen, left / sqrt(mean(left^2) + 1e-300), most))
}

standard_targets <- function(y) {
  summands <- as_summands(y, max_few_values)
  targets <- scale(do.call(cbind, summands) %||% numeric(length(y)))
  replace(targets, !is.finite(targets), 0)
}

# How much of some standardised `targets` the bins explain, beyond what chance
# would.
strength_of_bins <- function(bins, targets) {
  sums <- rowsum(cbind(1, targets), bins, reorder = FALSE)
  (sum(sums[, -1]^2 / sums[, 1]) / ncol(targets) - nrow(sums) + 1) /
    nrow(sums)^0.25
}

bin_means_of <- function(bins, x) {
  (sum_by(x, bins + 1L, max(bins) + 1L) / (tabulate(bins + 1L) + 1))[bins + 1L]
}
