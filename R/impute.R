#' Fill in missing values
#'
#' Replaces each `NA` with the model's best guess, or with draws from its
#' distribution given the rest of the row. `newdata` may be the training data.
#'
#' @details
#' The best guess is a number's conditional mean, rounded as the column is, or a
#' category's most probable level. Each cell is guessed by itself, except that
#' columns which determine one another agree. A draw
#' fills a row's cells jointly.
#'
#' Draws from one fit understate uncertainty, because they treat the model as
#' known. For standard errors and confidence intervals, use
#' [mice.impute.nrgboost()], which refits the model for each imputation.
#'
#' @inheritParams predict.nrgboost
#' @param fit A model from [nrgboost()] or [density_forest()].
#' @param newdata A data frame or a matrix. Columns that the model lacks are
#'   left alone, and those that `newdata` lacks are not added.
#' @param m Whole number of tables to draw, or `NULL` for one best guess.
#' @param seed Whole number, or `NULL`. With a seed, R's random state is left as
#'   it was.
#' @returns `newdata` with its observed cells and types unchanged and its `NA`
#'   filled in, or a list of `m` such tables. A cell stays `NA` only if a rule
#'   skips it, or its column had no values in training.
#' @examples
#' set.seed(1)
#' fit <- nrgboost(airquality, num_trees = 50)
#' gappy <- airquality[4:7, ]
#' nrg_impute(fit, gappy)
#' nrg_impute(fit, gappy, m = 2, seed = 1)
#' @export
nrg_impute <- function(
  fit,
  newdata,
  m = NULL,
  seed = NULL,
  ...,
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  fit <- open_model(fit)
  check_count(m, 1, 1e6, null_ok = TRUE)
  run <- new_run(num_threads, future = future, effort = effort)
  table <- read_newdata(fit, newdata)
  check_size(
    nrow(table) * (m %||% 1),
    length(fit$columns),
    "`newdata` times `m`"
  )
  mention_absent(fit, table)
  bins <- encode_table(fit, table, "unknown")
  fillable <- Filter(function(column) column$num_values > 0, fit$columns)
  gaps <- lapply(
    unclass(table)[intersect(names(fillable), names(table))],
    which_na
  )
  gaps <- gaps[lengths(gaps) > 0]
  fills <- with_seed(
    seed,
    if (is.null(m)) {
      list(without_skipped(fit, table, gaps, guess_gaps(fit, run, bins, gaps)))
    } else {
      draw_gaps(fit, run, table, bins, gaps, m)
    }
  )
  mention_skipped(fills[[1]])
  warn_of_doubts(run)
  completed <- lapply(fills, function(values) {
    fill_gaps(newdata, table, gaps, values)
  })
  if (is.null(m)) completed[[1]] else completed
}

# For each column, the values for its gaps.
guess_gaps <- function(model, run, bins, gaps) {
  Map(
    function(column, rows) {
      known <- lapply(bins, `[`, rows)
      run <- for_rows(run, rows)
      place <- locate_column(model, column$name)
      variable <- model$variables[[place$variable]]
      if (
        length(variable$columns) == 1 ||
          variable$ordered && nrow(variable$bins) > 2
      ) {
        return(predict_column(model, run, known, column, "guess"))
      }
      # Linked categories share their likeliest state, so that they agree.
      query <- new_query(
        model,
        known,
        valued = variable$columns,
        target = place$variable
      )
      state <- conditionals(model, run, query, place$variable, list(bin_mode))[,
        1
      ]
      decode_column(column, pmin(place$bins[state], column$num_values), 0.5)
    },
    model$columns[names(gaps)],
    gaps
  )
}

draw_gaps <- function(model, run, table, bins, gaps, m) {
  rows <- sort(unique(unlist(gaps)))
  valued <- setdiff(names(gaps), skippable_columns(model))
  query <- new_query(model, bins, drawing_rules(model), valued)
  drawn <- draw_table(model, run, query, table, as.integer(rows), m, NULL)
  lapply(seq_len(m), function(i) {
    Map(
      function(x, at) x[(match(at, rows) - 1) * m + i],
      drawn[names(gaps)],
      gaps
    )
  })
}

fill_gaps <- function(newdata, table, gaps, values) {
  for (name in names(gaps)) {
    j <- match(name, names(table))
    filled <- fill_column(table[[j]], gaps[[name]], values[[name]])
    if (is.matrix(newdata)) {
      newdata[, j] <- if (is.factor(filled)) as.character(filled) else filled
    } else {
      newdata[[j]] <- filled
    }
  }
  if (inherits(newdata, "data.table")) {
    newdata <- data.table::copy(newdata)
    # Its key and indices describe the order of the rows before they were filled.
    data.table::setindex(newdata, NULL)
    if (any(data.table::key(newdata) %in% names(gaps))) {
      data.table::setkey(newdata, NULL)
    }
  }
  newdata
}

# Blanks the guesses of cells that a rule skips, given the other guesses.
without_skipped <- function(model, table, gaps, values) {
  for (rule in model$skip_rules) {
    filled <- fill_gaps(table, table, gaps, values)
    bins <- encode_table(model, filled, "state", on_unseen = identity)
    gate <- new_query(model, bins)$codes[, rule$gate]
    skipped <- c(FALSE, rule$skips)[pmax(gate + 2, 1)]
    followers <- names(model$columns)[model$variables[[rule$follower]]$columns]
    for (name in intersect(followers, names(gaps))) {
      values[[name]][skipped[gaps[[name]]]] <- NA
    }
  }
  values
}

mention_skipped <- function(values) {
  skipped <- names(Filter(anyNA, values))
  if (length(skipped) > 0) {
    mention("Leaving NA in ", ticked(skipped), " where a rule skips the cell.")
  }
}
