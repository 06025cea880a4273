# How odd each row is: its mean distance from the nearest of the model's draws.
#
# A density will not do for the rows that were fitted. Ten faulty records that
# are alike make a small, sharp peak, and so score as the likeliest of all. But
# they are too few to be one another's only neighbours, and lie far from the
# rest.

# More would hardly change the order of the rows.
num_outlier_draws <- 4000

# Further draws, whose median distance is the unit of the score.
num_yardstick_draws <- 256

# A row's neighbours are this share of the draws, or in a small table as many as
# stand for `least_neighbour_rows`. A smaller group of rows is odd as a whole.
neighbour_share <- 0.03
least_neighbour_rows <- 10

# Where the columns are a few levels, most rows are at no distance from their
# neighbours. With this added, those still score 1.
least_distance <- 0.05

outlier_scores <- function(model, run, table) {
  encode_table(model, table, "unknown", on_unseen = function(problem) {
    warn_unseen(problem, "They make their rows odd.")
  })
  space <- remembered(
    model,
    c("outliers", length(model$trees)),
    learn_space(model, run)
  )
  distances <- in_batches(
    seq_len(nrow(table)),
    2^22 %/% ncol(space$root),
    function(rows, ...) {
      cbind(distances_in(space, model, run, take_rows(table, rows)))
    }
  )
  scores <- (distances + least_distance) / (space$typical + least_distance)
  list(estimate = as.double(scores), se = numeric(nrow(table)))
}

# The `axes` of the columns, the shape of the bulk of the draws along them, and
# the draws as `targets` once that shape is made round.
learn_space <- function(model, run) {
  query <- drawing_query(model, new_table(list(), 1), "unknown")
  count <- num_outlier_draws + num_yardstick_draws
  drawn <- with_seed(
    model$seed,
    draw_rows(model, run, query, count, on_failure = list)
  )
  columns <- table_columns(model)
  most_levels <- clamp(max_level_axes %/% length(columns), 3, 30)
  axes <- Map(learn_axis, columns, drawn, most_levels)
  is_target <- seq_len(count) <= num_outlier_draws
  places <- places_on(axes, model, take_rows(drawn, which(is_target)))
  space <- c(list(axes = axes), shape_of_bulk(places))
  space$targets <- made_round(space, places)
  yardsticks <- take_rows(drawn, which(!is_target))
  typical <- stats::median(distances_in(space, model, run, yardsticks))
  c(space, typical = typical)
}

# The time goes with the square of the axes, so a wide table has few for a
# factor. Its rarer levels then count as one.
max_level_axes <- 1000

# A number has one axis, in units of a spread that a few wild values hardly
# move. A category has one for each of its commonest `levels`.
learn_axis <- function(column, x, most_levels) {
  x <- column_input(column, x)
  if (is.factor(x)) {
    levels <- utils::head(order(-tabulate(x, nlevels(x))), most_levels)
    return(list(levels = levels))
  }
  centre <- stats::median(x, na.rm = TRUE)
  # If ties counted, a column of nearly all zeros would have next to no spread.
  gaps <- abs(x - centre)[which(x != centre)]
  list(
    centre = centre,
    spread = if (length(gaps) > 0) sqrt(pi / 2) * mean(gaps) else 1
  )
}

# A row for each row, which is NA where a cell is. The last axis counts what no
# draw does: rules that are broken, and levels that training lacked.
places_on <- function(axes, model, table) {
  cells <- cells_of(model, table)
  columns <- table_columns(model)
  places <- Map(
    function(axis, column, x) {
      x <- column_input(column, x)
      if (is.factor(x)) {
        return(1 * outer(as.integer(x), axis$levels, "=="))
      }
      # The core squares these as floats.
      pmin(pmax((x - axis$centre) / axis$spread, -1e12), 1e12)
    },
    axes,
    columns,
    cells[names(columns)]
  )
  rules <- Filter(
    function(rule) all(rule$columns %in% names(table)),
    listed_rules(model$rules)
  )
  unseen <- lapply(intersect(names(columns), names(table)), function(name) {
    is_known(table[[name]]) & !is_known(cells[[name]])
  })
  faults <- c(lapply(rules, breaks_rule, cells), unseen)
  cbind(
    do.call(cbind, unname(places)),
    Reduce(`+`, faults, numeric(nrow(table)))
  )
}

# The share of the draws that is the bulk. The model has learnt the odd rows
# too, and they would otherwise widen the very directions in which they are odd.
bulk_share <- 0.85

# The least variance in any direction. So a row that is one spread off an exact
# line is about 6 away, and so is one that breaks a rule.
least_variance <- 0.03

# The `centre` of the bulk, and the Cholesky `root` of its covariance. Each
# round takes the bulk that is nearest by the last one's shape.
shape_of_bulk <- function(places) {
  shape <- list(
    centre = replace(
      colMeans(places, na.rm = TRUE),
      colSums(!is.na(places)) == 0,
      0
    ),
    root = diag(ncol(places))
  )
  for (round in 1:3) {
    squares <- colSums(made_round(shape, places)^2)
    is_bulk <- squares <= stats::quantile(squares, bulk_share)
    bulk <- with_gaps_expected(shape, places[is_bulk, , drop = FALSE])
    shape <- list(
      centre = shape$centre + colMeans(bulk),
      root = chol(stats::cov(bulk) + diag(least_variance, ncol(bulk)))
    )
  }
  shape
}

# The places less the centre. A gap takes the value that the row's other cells
# lead one to expect, so it is never odd in itself.
with_gaps_expected <- function(shape, places) {
  places <- places - rep(shape$centre, each = nrow(places))
  gappy <- which(!stats::complete.cases(places))
  precision <- if (length(gappy) > 0) chol2inv(shape$root)
  is_gap <- is.na(places[gappy, , drop = FALSE])
  for (alike in split(seq_along(gappy), group_rows(asplit(is_gap, 2)))) {
    rows <- gappy[alike]
    gaps <- is_gap[alike[1], ]
    slopes <- solve(precision[gaps, gaps], precision[gaps, !gaps, drop = FALSE])
    places[rows, gaps] <- -places[rows, !gaps, drop = FALSE] %*% t(slopes)
  }
  places
}

# A column for each row, in units in which the bulk is as wide every way. So a
# tall, light person is far from the others, though neither number is extreme.
made_round <- function(shape, places) {
  backsolve(shape$root, t(with_gaps_expected(shape, places)), transpose = TRUE)
}

distances_in <- function(space, model, run, table) {
  share <- least_neighbour_rows / (model$num_rows %||% Inf)
  call_core(
    "mean_distances",
    NULL,
    run,
    probes = made_round(space, places_on(space$axes, model, table)),
    targets = space$targets,
    num_nearest = round(num_outlier_draws * clamp(share, neighbour_share, 0.15))
  )
}
