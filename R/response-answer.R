# Answers of a model with a response (response-model.R), which average over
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

# As conditionals(), for the whole model. With a `finer` column, from
# finer_column(), the chances are of its bins.
whole_conditionals <- function(
  model,
  run,
  query,
  target,
  summary = list(t),
  finer = NULL
) {
  chances_of <- if (is.null(query$known)) {
    list(backend_of(model)$chances)
  } else if (target == response_variable(model)) {
    list(response_chances)
  } else {
    list(weighted_chances, finer)
  }
  conditionals(model, run, query, target, summary, chances_of)
}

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
