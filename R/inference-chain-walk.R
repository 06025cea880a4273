# Walking a chain from row to row, for all parents at once: to draw their rows,
# or to filter particles through rows that are partly known.

# Rows that break a rule are drawn again, this many at a time.
chain_attempts <- c(1, 5, 30)

# `points` for up to `counts` rows of each row of `context`, with each one's
# `parent`. A parent's rows end early where no row can meet the rules.
draw_chain <- function(chain, context, counts, run) {
  parents <- which(counts > 0)
  batches <- lapply(
    split(parents, seq_along(parents) %/% learner_batch_rows),
    function(parents) {
      walk_batch(
        chain,
        as_chain_points(chain$context, take_rows(context, parents)),
        parents,
        counts[parents],
        run
      )
    }
  )
  steps <- unlist(unname(batches), recursive = FALSE)
  parent <- as.integer(unlist(lapply(steps, `[[`, "parent")))
  points <- do.call(
    rbind,
    c(list(matrix(0, 0, length(chain$columns))), lapply(steps, `[[`, "points"))
  )
  list(points = points[order(parent), , drop = FALSE], parent = sort(parent))
}

walk_batch <- function(chain, context, parent, counts, run) {
  setting <- list(
    context = context,
    position = 0 * counts + 1,
    to_come = counts - 1,
    history = new_history(chain, length(parent))
  )
  keyed <- match(chain$unique, names(chain$columns))
  timed <- match(intersect(chain$time, chain$unique), names(chain$columns))
  seen <- list(hash = complex(), parent = integer(), time = numeric())
  steps <- list()
  while (length(parent) > 0) {
    drawn <- draw_valid_rows(chain, setting, run, function(points, rows) {
      length(keyed) > 0 &
        row_hashes(points[, keyed, drop = FALSE], parent[rows]) %in% seen$hash
    })
    is_kept <- drawn$penalties < hard_penalty
    steps[[length(steps) + 1]] <- list(
      points = drawn$points[is_kept, , drop = FALSE],
      parent = parent[is_kept]
    )
    going <- which(is_kept & setting$to_come > 0)
    points <- drawn$points[going, , drop = FALSE]
    parent <- parent[going]
    if (length(keyed) > 0) {
      # Only rows of the latest time can be repeated.
      now <- rowSums(points[, timed, drop = FALSE])
      seen <- Map(
        c,
        lapply(seen, `[`, which(seen$time == now[match(seen$parent, parent)])),
        list(row_hashes(points[, keyed, drop = FALSE], parent), parent, now)
      )
    }
    setting <- next_setting(chain, setting_rows(setting, going), points)
  }
  steps
}

next_setting <- function(chain, setting, points) {
  list(
    context = setting$context,
    position = setting$position + 1,
    to_come = setting$to_come - 1,
    history = advance(chain, setting$history, points)
  )
}

# For each row, the first of its attempts that breaks least. One that still
# repeats a key tries every level of its last column, and takes a free one by
# its chance.
draw_valid_rows <- function(chain, setting, run, is_repeat) {
  size <- length(setting$position)
  width <- length(chain$columns)
  best <- list(
    points = matrix(NA_real_, size, width),
    penalties = rep(Inf, size)
  )
  attempt <- function(open, count, given = NULL) {
    rows <- rep(open, each = count)
    tried <- setting_rows(setting, rows)
    filled <- fill_chain_rows(chain, tried, run, given)
    inside <- within_ranges(chain, filled$points)
    penalties <- chain_breaches(chain, tried, inside) +
      rowSums(filled$points != inside, na.rm = TRUE) +
      hard_penalty * is_repeat(inside, rows)
    luck <- log(stats::rexp(length(rows))) - filled$log_weights
    picks <- order(rows, penalties, luck)[!duplicated(rows)]
    picks <- picks[penalties[picks] < best$penalties[open]]
    best$points[rows[picks], ] <<- inside[picks, ]
    best$penalties[rows[picks]] <<- penalties[picks]
  }
  for (count in chain_attempts) {
    open <- which(best$penalties > 0)
    if (length(open) == 0) {
      break
    }
    attempt(open, min(count, ceiling(2 * learner_batch_rows / length(open))))
  }
  j <- max(match(chain$unique, names(chain$columns)), 0)
  open <- which(best$penalties >= hard_penalty)
  if (j > 0 && length(open) > 0 && chain$columns[[j]]$kind == "category") {
    count <- min(chain$columns[[j]]$num_values, 250)
    given <- matrix(NA_real_, length(open) * count, width)
    given[, j] <- sample.int(chain$columns[[j]]$num_values, count)
    attempt(open, count, given)
  }
  best
}

# A particle filter through the rows of some parents. `context` has `count`
# particles for each parent in turn. `given` and `is_given` have their rows, of
# which there are `sizes`.
#
# Returns each parent's `log_lik` and its `variance`; each particle's `origin`
# among the rows of `context`; and `points`, a particle after particle for each
# row.
filter_chain <- function(
  chain,
  context,
  count,
  sizes,
  given,
  is_given,
  valued,
  run
) {
  firsts <- cumsum(sizes) - sizes
  parent <- rep(seq_along(sizes), each = count)
  setting <- list(
    context = context,
    position = 0 * parent + 1,
    to_come = sizes[parent] - 1,
    history = new_history(chain, length(parent))
  )
  result <- list(log_lik = 0 * sizes, variance = 0 * sizes)
  particle <- seq_along(parent)
  steps <- list()
  while (length(particle) > 0) {
    rows <- firsts[parent[particle]] + setting$position
    filled <- fill_chain_rows(
      chain,
      setting,
      run,
      given[rows, , drop = FALSE],
      is_given[rows, , drop = FALSE],
      valued = valued
    )
    points <- ifelse(
      is_given[rows, , drop = FALSE],
      filled$points,
      within_ranges(chain, filled$points)
    )
    # Each parent's breaches count from its best particle's, as given cells may
    # break a rule themselves.
    penalties <- matrix(chain_breaches(chain, setting, points), count)
    penalties <- penalties - rep(apply(penalties, 2, min), each = count)
    picked <- resample_particles(
      matrix(filled$log_weights, count) - 10 * penalties
    )
    parents <- unique(parent[particle])
    result$log_lik[parents] <- result$log_lik[parents] + picked$log_mean
    result$variance[parents] <- result$variance[parents] + picked$variance
    points <- points[picked$rows, , drop = FALSE]
    steps[[length(steps) + 1]] <- list(
      particle = particle,
      from = particle[picked$rows],
      rows = rows,
      points = points
    )
    going <- which(setting$to_come > 0)
    setting <- next_setting(
      chain,
      setting_rows(setting, picked$rows[going]),
      points[going, , drop = FALSE]
    )
    particle <- particle[going]
  }
  c(result, trace_particles(steps, length(parent), count, nrow(given)))
}

# Systematic resampling within each column of log weights.
resample_particles <- function(logs) {
  count <- nrow(logs)
  tops <- apply(logs, 2, max)
  weights <- exp(logs - rep(tops, each = count))
  totals <- colSums(weights)
  weights <- weights / rep(totals, each = count)
  marks <- rep(seq_along(tops) - 1, each = count) +
    (seq_len(count) -
      0.999 +
      0.998 * rep(stats::runif(length(tops)), each = count)) /
      count
  list(
    rows = findInterval(marks, cumsum(weights)) + 1,
    log_mean = tops + log(totals / count),
    variance = colSums(weights^2) - 1 / count
  )
}

trace_particles <- function(steps, num_particles, count, num_rows) {
  origin <- seq_len(num_particles)
  points <- matrix(NA_real_, num_rows * count, ncol(steps[[1]]$points))
  for (step in rev(steps)) {
    at <- match(origin[step$particle], step$particle)
    points[
      (step$rows - 1) * count + (step$particle - 1) %% count + 1,
    ] <- step$points[at, ]
    origin[step$particle] <- step$from[at]
  }
  list(origin = origin, points = points)
}

# Draws of each row for a prediction.
num_row_particles <- 200

# A forecast of column j in each known row, from the rows before it. Every row
# has the same random numbers, so its answer depends on no later row.
forecast_chain <- function(chain, j, setting, given, is_given, run) {
  count <- num_row_particles * round(run$effort)
  is_given[, j] <- FALSE
  rows <- seq_along(setting$position)
  batches <- split(
    rows,
    list(setting$position > 1, rows %/% max(learner_batch_rows %/% count, 1)),
    drop = TRUE
  )
  join_forecasts(lapply(unname(batches), function(rows) {
    with_seed(1, {
      rows <- rep(rows, each = count)
      own <- setting_rows(setting, rows)
      # The rows to come are those of a parent that got this far.
      shorter <- findInterval(own$position - 1, chain$sizes)
      spread <- function() {
        rep_len((sample.int(count) - 0.5) / count, length(rows))
      }
      at <- shorter + ceiling(spread() * (length(chain$sizes) - shorter))
      own$to_come <- pmax(chain$sizes[at] - own$position, 0)
      filled <- fill_chain_rows(
        chain,
        own,
        run,
        given[rows, , drop = FALSE],
        is_given[rows, , drop = FALSE],
        spread,
        names(chain$columns)[j]
      )
      logs <- matrix(
        filled$log_weights -
          10 * pmin(chain_breaches(chain, own, filled$points), 20),
        count
      )
      weights <- c(exp(logs - rep(apply(logs, 2, max), each = count)))
      points <- within_ranges(chain, filled$points)[, j]
      half <- half_step(chain$columns[[j]])
      new_forecast(rows, weights, points - half, points + half)
    })
  }))
}
