#' Predict any column, or score whole rows
#'
#' Predicts one column from whichever others are known, as a mean, a class,
#' probabilities or quantiles. It also scores how unusual a row or a cell is.
#'
#' @details
#' Columns of `newdata` are matched by name, and levels by label. An `NA` means
#' what it meant in training: where it was a state of its column, it is that
#' state. Any other `NA`, an absent column or an unseen level is unknown, and
#' the answer averages over the values that it might have.
#'
#' That average is exact for one unknown column, and wherever the unknown cells
#' have up to 1,024 combinations. Otherwise it is sampled, with random numbers
#' that come from the model and the row alone: it never depends on the other
#' rows or on R's random state. A noisy row gets up to 16 times the effort. If a
#' probability's error is still over 0.06, or a log density's over 0.5, a
#' warning names the row.
#'
#' A response model must be asked once for each way of filling in the unknown
#' inputs. So it is exact for up to 32 combinations of single values, such as
#' levels, and tries a few dozen ways where there are more. That takes about a
#' millisecond a row. So does predicting an input from the response, or judging
#' one of its cells by `"surprise"`. With other inputs unknown as well, that
#' takes some 50 times as long.
#'
#' A message points out values far outside the training data, and combinations
#' that the model holds all but impossible.
#'
#' A prediction is for a value that is not missing. If the target had `NA` in
#' training, `type = "prob"` or `"distribution"` with `na = "state"` written
#' out adds a last column for the chance of that, unless the model has an `id`.
#'
#' # Odd rows and cells
#'
#' Both scores work on new rows, and on the rows that were fitted. They are for
#' a model of independent rows, with no `id`.
#'
#' A row's `"outlier"` score is its mean distance from the nearest 3% of the
#' model's own draws, over that of a typical draw. So a group of under 3% of the
#' rows is odd even if they are all alike; in a small table, so is one of under
#' ten rows. Distance allows for how the columns vary together: a tall, light
#' person is odd, though neither number is. A broken rule or an unseen level
#' adds about as much as a number that is six standard deviations out. An `NA`
#' adds nothing.
#'
#' A cell's `"surprise"` is minus the log of the probability of a value at most
#' this likely: 7 means one in a thousand. A number that lies far from what its
#' row leads one to expect scores by that distance, if that is higher. So five
#' pulses of 999 do not excuse one another, nor do values far from all others in
#' up to 5% of the rows. An error that is commoner, or nearer to the real
#' values, or that other cells of its row foretell, may be learnt: then score
#' with a model of clean rows. An unseen level scores `Inf`. Unless `na` is
#' given, an `NA` is not judged, and is a state to the other cells.
#'
#' @param object A model from [nrgboost()] or [density_forest()].
#' @param newdata A data frame or a matrix. Its values of the target are
#'   ignored, except by `"log_density"`.
#' @param target String, the column to predict. `NULL` means the response of the
#'   model's formula.
#' @param type String:
#'   * `"response"`: the conditional mean of a number or date, or the most
#'     probable level of a factor.
#'   * `"class"`: the likeliest level, as a factor. A 0/1 column has two.
#'   * `"prob"`: the probability of each level, or of 0 and of 1.
#'   * `"quantile"`: quantiles of a number, a date or an ordered factor.
#'   * `"cdf"`: the probability of a value no greater than each of `at`.
#'   * `"distribution"`: the probability of each of the target's bins.
#'   * `"log_density"`: the normalised log density of each whole row, in the
#'     data's own units. It is finite everywhere, and
#'     falls outside the training range. With an explicit `target`, it is that
#'     of the row's own value of the target, given the rest, except any column
#'     that a formula computes from it.
#'   * `"outlier"`: how odd each whole row is. It is about 1 for a typical row,
#'     and higher for an odder one.
#'   * `"surprise"`: how odd each cell is, given the rest of its row. The
#'     highest in a row marks the cell most likely to be wrong.
#'   * `"energy"`: the log probability of the row's bins, up to a constant.
#' @param ... Must be empty.
#' @param probs Numeric vector of probabilities, for `type = "quantile"`.
#' @param at Vector of the target's type, for `type = "cdf"`.
#' @param effort Number from 1 to 1,000. How much work a sampled answer gets.
#'   Its error falls with about the square root, until it meets that of the
#'   samples that the fit kept.
#' @param mc_se `TRUE` to add the attribute `"mc_se"`, with each value's Monte
#'   Carlo standard error, which is 0 where it is exact; or `FALSE`. For a most
#'   probable level, it is the error of that level's probability.
#' @param num_trees Whole number, to use only the first so many boosted trees,
#'   or `NULL` for all. A response model is used whole either way.
#' @param na String. `"state"` takes an `NA` as observed to be missing, in the
#'   columns where it was a state in training. `"unknown"` sums every `NA` out.
#' @param num_threads Whole number. The result does not depend on it.
#' @param future `TRUE` to run chunks of the work on the current
#'   [future::plan()], with the same result, or `FALSE`.
#' @returns A vector with an element for each row of `newdata`; for `"prob"`,
#'   `"quantile"`, `"cdf"`, `"distribution"` and `"surprise"`, a matrix with a
#'   row for each. The distribution of a number has the attributes `"edges"`,
#'   the edges of its bins, and `"means"`, the mean value within each.
#' @family imputing and predicting
#' @examples
#' set.seed(1)
#' fit <- nrgboost(iris, num_trees = 50)
#' flowers <- iris[c(1, 51, 101), ]
#' predict(fit, flowers, "Species", type = "prob")
#' predict(fit, flowers, "Petal.Width", type = "quantile")
#' predict(fit, flowers, type = "log_density")
#'
#' # The oddest flowers, and the oddest cell of each
#' odd <- iris[order(-predict(fit, iris, type = "outlier"))[1:3], ]
#' round(predict(fit, odd, type = "surprise"), 1)
#'
#' # Missing inputs are summed out
#' flowers$Petal.Length <- NA
#' predict(fit, flowers, "Species")
#' @export
predict.nrgboost <- function(
  object,
  newdata,
  target = NULL,
  type = "response",
  ...,
  probs = c(0.05, 0.5, 0.95),
  at = NULL,
  num_trees = NULL,
  na = "state",
  effort = 1,
  mc_se = FALSE,
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  model <- open_fit(object)
  check_choice(type, prediction_types)
  check_choice(na, c("unknown", "state"))
  check_flag(mc_se)
  check_probs(probs)
  at <- if (type == "cdf") at else probs
  run <- new_run(num_threads, future = future, effort = effort)
  if (has_private_units(model)) {
    newdata <- private_unit_rows(model, newdata)
  } else if (!is_one_table(model$schema)) {
    units <- open_units(model, "predict()")
    if (type %in% scoring_types) {
      fail_argument(
        "`type = ",
        quoted(type),
        "` is for independent rows, and the model has an `id`.",
        hint = "To score each row by itself, fit without `id` and `time`."
      )
    }
    check_unused(num_trees = num_trees, mc_se = mc_se)
    return(predict_units(units, newdata, target, type, at, na, run))
  }
  model <- open_energy(model$steps[[1]]$model, num_trees)
  run$mc_se <- mc_se
  table <- read_newdata(model, newdata)
  answer <- if (type %in% scoring_types) {
    score_rows(
      model,
      run,
      table,
      target,
      type,
      if (type != "surprise" || !missing(na)) na
    )
  } else {
    answer_for_target(
      model,
      run,
      table,
      target,
      type,
      at,
      na,
      is_na_chosen = !missing(na)
    )
  }
  warn_of_doubts(run)
  answer
}

score_rows <- function(model, run, table, target, type, na) {
  if (!is.null(target) && type != "log_density") {
    fail_argument(
      "`type = ",
      quoted(type),
      "` looks at every column, and takes no `target`."
    )
  }
  mention_absent(model, table, except = target)
  scores <- if (!is.null(target)) {
    cell_log_densities(
      model,
      run,
      table,
      column_to_predict(model, target, type),
      na
    )
  } else {
    switch(
      type,
      energy = row_energies,
      log_density = row_log_densities,
      surprise = surprises,
      outlier = function(model, run, table, na) {
        outlier_scores(model, run, table)
      }
    )(model, run, table, na)
  }
  if (!is.null(target)) {
    mention_followers(model, table, target)
  } else if (type == "log_density") {
    mention_computed(model)
    warn_if_untrusted(scores$log_z_se %||% 0)
  }
  `attr<-`(scores$estimate, "mc_se", if (run$mc_se) scores$se)
}

answer_for_target <- function(
  model,
  run,
  table,
  target,
  type,
  at,
  na,
  is_na_chosen
) {
  column <- column_to_predict(model, target, type)
  if (type == "cdf") {
    check_points(column, at)
  }
  mention_absent(model, table, except = column$name)
  with_na <- is_na_chosen &&
    na == "state" &&
    type %in% c("prob", "distribution")
  asked <- type_to_ask(type, column)
  answer <- predict_rows(
    model,
    run,
    table,
    column,
    asked,
    at,
    na,
    with_na,
    arg = "newdata"
  )
  if (asked != type) {
    return(as_classes(answer, column, type))
  }
  if (has_zero_chance(answer, column, type, at)) {
    mention_found_zeros(
      constraints_on(model, column),
      c(column$name, names(table))
    )
  }
  answer
}

# Of a value that training had. A chance of 0 below the least one is no news.
has_zero_chance <- function(answer, column, type, at) {
  chances <- switch(
    type,
    prob = answer[, column$used],
    distribution = answer,
    cdf = if (column$kind == "number") {
      points <- as_number(column, at)
      inner <- answer[,
        points >= column$lattice$min & points < column$lattice$max
      ]
      pmin(inner, 1 - inner)
    }
  )
  any(chances == 0, na.rm = TRUE)
}
