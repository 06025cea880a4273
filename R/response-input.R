# Answers where the response is known (response-model.R): the density of a
# row, and the distribution of one of its inputs.

rows_with_response <- function(model, query) {
  which(is_known(query$known[[model$target]]))
}

# Calls answer(completions, their weights, part of the query) on rows whose
# response is known. Its matrix comes after two columns: the error of the log of
# each row's mean weight, and that log.
over_weights <- function(model, run, query, answer = function(...) NULL) {
  over_completions(
    model,
    run,
    query,
    log_noise[["refined"]],
    function(completions, part) {
      leaks <- part$leaks[completions$owner] %||% 0
      weights <- response_weights(model, run, completions$cells, leaks)
      means <- means_by_group(completions, weights)
      cbind(
        error_of_means(means / means[, 1]),
        log(means[, 1]),
        answer(completions, weights, part)
      )
    }
  )
}

# What the response model adds to each row's log density, as an `estimate` and
# its `se`. That is the log of the row's mean weight.
response_gains <- function(model, run, query) {
  gains <- matrix(0, nrow(query$codes), 2)
  rows <- if (!is.null(query$known)) rows_with_response(model, query)
  if (length(rows) > 0) {
    gains[rows, ] <- answer_rows(
      model,
      for_rows(run, rows),
      query_rows(query, rows),
      chunk_gains
    )
  }
  list(estimate = gains[, 2], se = gains[, 1])
}

chunk_gains <- function(model, run, query) {
  gains <- over_weights(model, run, query)
  cbind(gains, is_doubtful(query, gains[, 1], log_noise))
}

# A response may fix an input far more closely than one of its bins. So those
# are split, into about this many in all.
num_finer_bins <- 512

# A number whose bins are finer. Each has its `coarse` bin and its `share` of
# it.
finer_column <- function(column) {
  count <- ceiling(num_finer_bins / column$num_values)
  bins <- rep(seq_len(column$num_values), each = count)
  cuts <- decode_number(column, bins, (seq_len(count) - 1) / count)
  pieces <- as_pieces(
    column,
    split_at_values(forecast_of_pieces(column), column, cuts)
  )
  column$coarse <- c(pieces$bin, if (column$has_na) column$num_bins)
  column$share <- c(pieces$share, if (column$has_na) 1)
  pieces$bin <- seq_along(pieces$bin)
  pieces$share[] <- 1
  column$pieces <- pieces
  column$num_values <- length(pieces$bin)
  column$num_bins <- length(column$coarse)
  column
}

finer_bins <- function(finer, x) {
  positions <- to_position(finer$lattice, as_number(finer, x))
  lows <- finer$pieces$low - (finer$lattice$step > 0) / 2
  bins <- pmax(findInterval(positions, lows), 1L)
  replace(bins, is.na(bins), finer$num_bins)
}

# As a backend's `chances`. The joint model's chance of each state is weighted
# by the completions that have that state.
weighted_chances <- function(model, run, query, target, finer) {
  rows <- rows_with_response(model, query)
  # Listed completions reach the tails by themselves. Where most of a row is
  # known, sampled ones have little room to differ, and a leak only adds noise.
  is_leaky <- query$method != "list" &
    rowMeans(query$codes[rows, , drop = FALSE] < 0) >= 0.5
  query <- with_leaks(model, run, query, rows[is_leaky])
  answer <- backend_of(model)$chances(model, run, query, target)
  if (!is.null(finer)) {
    answer$groups <- lapply(answer$groups, function(chances) {
      chances[finer$coarse, , drop = FALSE] * finer$share
    })
  }
  if (length(rows) == 0) {
    return(answer)
  }
  size <- nrow(answer$groups[[1]])
  wanted <- seq_len(1 + num_error_groups * run$mc_se)
  part <- c(query_rows(query, rows), method = query$method)
  found <- over_weights(model, run, part, function(completions, weights, part) {
    states <- if (is.null(finer)) {
      completions$codes[, target] + 1L
    } else {
      finer_bins(finer, completions$cells[[finer$name]])
    }
    # Where other inputs vary too, one completion says little of its own state.
    is_noisy <- row_sums(part$codes < 0) > 1 & !completions$is_exact
    rows <- Map(
      function(at, is_noisy) {
        lapply(wanted, function(k) {
          mean_weights(
            weights[at],
            completions$weights[at, k],
            states[at],
            size,
            model$grid$ordered[target],
            is_noisy
          )
        })
      },
      split(seq_along(weights), completions$owner),
      is_noisy
    )
    matrix(unlist(rows, use.names = FALSE), length(rows), byrow = TRUE)
  })
  joint <- c(
    list(mean_of_groups(answer$groups)),
    rep_len(answer$groups, num_error_groups)
  )
  chances <- lapply(wanted, function(k) {
    weighted <- t(joint[[k]][, rows, drop = FALSE]) *
      found[, 2 + (k - 1) * size + seq_len(size), drop = FALSE]
    `[<-`(joint[[k]], , rows, t(weighted / row_sums(weighted)))
  })
  answer$doubtful[rows] <- answer$doubtful[rows] |
    is_doubtful(query, found[, 1], log_noise)
  list(pooled = chances[[1]], groups = chances[-1], doubtful = answer$doubtful)
}

# The mean of one row's `weights` in each of `size` states. Each of its
# completions has a mass and a state.
mean_weights <- function(weights, masses, states, size, is_ordered, is_noisy) {
  totals <- sum_by(masses * weights, states, size)
  masses <- sum_by(masses, states, size)
  if (is_ordered) {
    return(ratios_along(
      totals,
      masses,
      if (is_noisy) sqrt(length(weights)) else Inf
    ))
  }
  # A level that few completions have is drawn towards the row's mean.
  prior <- is_noisy / length(weights) + 1e-300
  (totals + prior * sum(totals)) / (masses + prior)
}

# totals / masses at each state. It is taken in `num_pools` runs of states with
# equal masses, and joined by straight lines.
ratios_along <- function(totals, masses, num_pools) {
  seen <- which(masses > 0)
  pool <- if (is.finite(num_pools)) {
    floor((cumsum(masses) - masses / 2)[seen] * num_pools) + 1
  } else {
    seen
  }
  pool <- match(pool, unique(pool))
  sum_of <- function(x) sum_by(x[seen], pool, max(pool))
  centres <- sum_of(masses * seq_along(masses)) / sum_of(masses)
  ratios <- sum_of(totals) / sum_of(masses)
  interpolated(centres, ratios, seq_along(masses), FALSE)
}
