# Answers of a model with a response (inference-response.R), which average over
# each row's completions.

# The query with the `cells` of its rows, which the learner needs beside their
# bins. Without them, a query is answered by the joint model. The columns named
# in `unknown` are blanked, and so are those that are computed from them.
with_known_cells <- function(query, model, cells, unknown = NULL) {
  if (!is.null(model$response) && !is.null(cells)) {
    blanked <- following_from(model$rules, unknown)
    cells[blanked] <- lapply(cells[blanked], replace_cells, TRUE, NA)
    query$rows <- seq_len(nrow(query$codes))
    query$known <- take_rows(cells, query$rows)
  }
  query
}

# As conditionals(), for the whole model.
whole_conditionals <- function(model, run, query, target, summary = list(t)) {
  chances_of <- if (is.null(query$known)) {
    backend_of(model)$chances
  } else if (target == response_variable(model)) {
    response_chances
  } else {
    weighted_chances
  }
  conditionals(model, run, query, target, summary, chances_of)
}

## The response, given other cells ---------------------------------------------

# A matrix with a row for each row of the query, and after its columns any
# errors. `summary` is a list of a function of this package and its further
# arguments. The function gets a forecast and the numbers of its rows. A
# forecast that `is_mean` has only the means of its parts, which is far quicker.
summarise_response <- function(model, run, query, summary, is_mean) {
  as_bare_matrix(answer_rows(
    model,
    run,
    query,
    summarise_response_chunk,
    target = response_variable(model),
    summary = summary,
    is_mean = is_mean
  ))
}

summarise_response_chunk <- function(
  model,
  run,
  query,
  target,
  summary,
  is_mean
) {
  found <- forecast_response(model, run, query, is_mean, function(...) {
    do.call(summary[[1]], c(list(...), summary[-1]))
  })
  cbind(with_errors(found$answers, run$mc_se), found$doubtful)
}

# As a backend's `chances`.
response_chances <- function(model, run, query, target) {
  column <- response_column(model)
  found <- forecast_response(model, run, query, FALSE, function(x, rows) {
    summarise_forecast(x, length(rows), column, "bins", NULL, TRUE)
  })
  chances <- lapply(found$answers, t)
  list(pooled = chances[[1]], groups = chances[-1], doubtful = found$doubtful)
}

# The `answers` of summarise(forecast, rows): the whole one, and then each
# group's if the run asks for errors. Rows that stay noisy are `doubtful`.
forecast_response <- function(model, run, query, is_mean, summarise) {
  wanted <- seq_len(1 + num_error_groups * run$mc_se)
  answers <- over_completions(
    model,
    run,
    query,
    chance_noise[["refined"]],
    function(completions, part) {
      parts <- response_parts(model, run, completions, part, is_mean)
      summaries <- lapply(wanted, function(k) {
        summarise(mixed_forecast(model, parts, completions, k), part$rows)
      })
      do.call(
        cbind,
        c(list(response_noise(model, parts, completions)), summaries)
      )
    }
  )
  places <- matrix(seq_len(ncol(answers))[-1], ncol = length(wanted))
  list(
    answers = lapply(wanted, function(k) answers[, places[, k], drop = FALSE]),
    doubtful = is_doubtful(query, answers[, 1], chance_noise)
  )
}

# For each completion, what the two parts of the mixture say: the `joint`
# model's chances of the bins, and the `own` segments of the learner. If a mean
# is all that is wanted, each has only that.
response_parts <- function(model, run, completions, query, is_mean) {
  column <- response_column(model)
  query$codes <- completions$codes
  query <- bare_query(query)
  target <- response_variable(model)
  own <- ask_response(model, run, completions$cells, !is_mean)
  if (!is_mean) {
    return(list(
      joint = conditionals(model, inner_run(run), query, target),
      own = own
    ))
  }
  middles <- middles_of_bins(column)
  joint <- conditional_means(model, inner_run(run), query, target, middles)
  list(mean_of_joint = c(joint), own = own)
}

middles_of_bins <- function(column) {
  pieces <- piece_segments(column)
  means <- pieces$share * (pieces$low + pieces$high) / 2
  sum_by(replace(means, is.na(means), 0), pieces$bin, column$num_bins)
}

# The forecast of each owner, by column `k` of the completions' weights.
mixed_forecast <- function(model, parts, completions, k) {
  share <- model$response$share
  weight <- completions$weights[, k]
  owner <- completions$owner
  if (is.null(parts$joint)) {
    means <- share * parts$own$mean + (1 - share) * parts$mean_of_joint
    return(new_forecast(owner, weight, means))
  }
  column <- response_column(model)
  values <- seq_len(column$num_values)
  valued <- row_sums(parts$joint[, values, drop = FALSE])
  chances <- unname(rowsum(parts$joint * weight, owner))
  chances[, values] <- (1 - share) * chances[, values]
  parts$own$weight <- parts$own$weight * (share * valued * weight)
  own <- segments_as_forecast(parts$own)
  own$row <- owner[own$row]
  join_forecasts(list(forecast_from_bins(column, chances), own))
}

# A mean is as sure as a chance if its error, in standard deviations of the
# response, is this many times as large. The noisiest rows then lose 0.02 of R
# squared, and California's lose 0.004 on average with two inputs unknown.
mean_noise_ratio <- 5

# The error of the learner's noisiest class, or that of its mean on that scale.
response_noise <- function(model, parts, completions) {
  if (all(completions$is_exact)) {
    return(numeric(length(completions$is_exact)))
  }
  column <- response_column(model)
  scores <- if (column$kind == "category") {
    parts$own$weight
  } else {
    cbind(parts$own$mean / spread_of(column) / mean_noise_ratio)
  }
  errors <- apply(scores, 2, simplify = FALSE, function(x) {
    error_of_means(means_by_group(completions, x))
  })
  do.call(pmax, errors)
}

# A number's standard deviation, from its bins.
spread_of <- function(column) {
  gaps <- bin_means(column) - sum(column$masses * bin_means(column))
  max(abs(gaps)) * sqrt(sum(column$masses * (gaps / max(abs(gaps)))^2))
}

## Other cells, given the response ---------------------------------------------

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
      weights <- response_weights(model, run, completions$cells)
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

# As a backend's `chances`, for an input. Each of its states is weighted by the
# completions that have it.
weighted_chances <- function(model, run, query, target) {
  answer <- backend_of(model)$chances(model, run, query, target)
  rows <- rows_with_response(model, query)
  if (length(rows) == 0) {
    return(answer)
  }
  size <- model$grid$num_bins[target]
  wanted <- seq_len(1 + num_error_groups * run$mc_se)
  part <- c(query_rows(query, rows), method = query$method)
  found <- over_weights(model, run, part, function(completions, weights, part) {
    weights_of_states(model, completions, weights, part, target, wanted)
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

# A row for each row of the query, with the mean weight of each of the target's
# states, by each `wanted` column of the completions' weights in turn.
weights_of_states <- function(
  model,
  completions,
  weights,
  query,
  target,
  wanted
) {
  size <- model$grid$num_bins[target]
  is_ordered <- model$grid$ordered[target]
  # Where other inputs vary too, one completion says little of its own state.
  is_noisy <- row_sums(query$codes < 0) > 1 & !completions$is_exact
  rows <- Map(
    function(at, is_noisy) {
      states <- completions$codes[at, target] + 1L
      num_pools <- if (is_noisy) sqrt(length(at)) else Inf
      lapply(wanted, function(k) {
        masses <- sum_by(completions$weights[at, k], states, size)
        totals <- sum_by(completions$weights[at, k] * weights[at], states, size)
        if (is_ordered) {
          ratios_along(totals, masses, num_pools)
        } else {
          # A level that few completions have is drawn towards the row's mean.
          prior <- is_noisy / length(at) + 1e-300
          (totals + prior * sum(totals)) / (masses + prior)
        }
      })
    },
    split(seq_along(weights), completions$owner),
    is_noisy
  )
  matrix(unlist(rows, use.names = FALSE), length(rows), byrow = TRUE)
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
