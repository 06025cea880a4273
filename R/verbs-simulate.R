#' Draw synthetic rows
#'
#' Draws new rows that look like the training rows: freely, with some values
#' fixed by `given`, or under a condition in `where`. For rows that will be
#' published, use [nrg_syn()], which adds controls on disclosure.
#'
#' @details
#' Where the unknown cells are few enough to list, draws are exact. Otherwise a
#' row starts from one of the samples that the fit kept, and goes through a few
#' Gibbs *sweeps*, each of which redraws every cell given the others. Under
#' conditions, those samples are first reweighted and moved to meet them, one
#' column at a time, which keeps each cluster at its right share.
#'
#' In `where`, conditions on single columns joined by `&` restrict the sweeps,
#' so a rare one costs no more than a common one. Any other condition is met by
#' drawing more rows and rejecting some, which gives up after about 2,000 times
#' as many as were asked for (at least 20,000). You get every row or an error.
#'
#' Where `given` or `where` speaks of the formula's response, more rows are
#' drawn than you ask for, and the response model chooses among them. That
#' usually takes two or three for each, and about one row in a hundred comes
#' back twice. Where the inputs all but fix the response it takes up to 64, and
#' beyond that more rows repeat.
#'
#' Only the rows of a model with [nrg_privacy()] carry a formal guarantee.
#'
#' @inheritParams predict.nrgboost
#' @param nsim Whole number. How many rows to draw, for each row of `given` if
#'   there is one.
#' @param seed Whole number, or `NULL`, as for [stats::simulate()]. With a seed,
#'   R's random state is left as it was.
#' @param given A data frame of fixed values, which come back exactly as given,
#'   or `NULL`. An `NA` or an absent column is drawn. A column that the model
#'   lacks, such as an id, is passed through. A warning points out values far
#'   outside the training data, and combinations that are all but impossible.
#' @param into A DBI connection, or a string that names a folder for Parquet
#'   files; or `NULL`. The tables are then written in chunks, and come back
#'   lazy. See [nrgboost-databases].
#' @param na String. `"unknown"` draws a value for an `NA` in `given`, and
#'   `"state"` keeps it `NA`.
#' @param where A one-sided formula that every row meets, such as
#'   `~ age > 60 & sex == "Female"`, or `NULL`. In `simulate()` with an `id`,
#'   it can name only the columns that are constant within a unit.
#' @param num_sweeps Whole number, or `NULL` for 4 to 6. How many times each
#'   chain redraws every column at the end. Raise it if [nrg_check()] says so.
#' @param temperature Number from 0.01 to 100. Bins are drawn in proportion to
#'   their probability to the power `1 / temperature`, so a value under 1
#'   favours the likeliest combinations. Those need not be typical: where two
#'   columns are tightly related, they are the extremes of both.
#' @returns A data frame, or a tibble or data.table if the model was fitted to
#'   one, with the training data's names, types and levels, and the attribute
#'   `"seed"`.
#' @family synthetic data
#' @examples
#' set.seed(1)
#' fit <- nrgboost(iris, num_trees = 50)
#' simulate(fit, 3, seed = 1)
#' simulate(fit, 2, given = data.frame(Petal.Length = c(1.4, 5.5)))
#' simulate(fit, 3, where = ~ Sepal.Width > 3.5 & Species != "setosa")
#' @export
simulate.nrgboost <- function(
  object,
  nsim = 1,
  seed = NULL,
  ...,
  given = NULL,
  where = NULL,
  num_sweeps = NULL,
  temperature = 1,
  num_trees = NULL,
  na = "unknown",
  into = NULL,
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  model <- open_fit(object)
  schema <- model$schema
  check_count(nsim, 0, limits$rows)
  check_count(num_sweeps, 0, 1e6, null_ok = TRUE)
  run <- new_run(num_threads, future = future)
  given <- read_given(schema, given)
  check_into(into)
  request <- list(
    given = given,
    where = forced_where(where),
    num_sweeps = num_sweeps,
    temperature = temperature,
    num_trees = num_trees,
    na = na
  )
  exit <- function(drawn) with_passed_columns(drawn, given, schema)
  if (!is.null(into)) {
    return(with_seed(seed, draw_into(into, model, nsim, run, request, exit)))
  }
  check_drawn_size(schema, nsim * nrow(given), "`nsim`")
  state <- seed_attribute(seed)
  drawn <- with_seed(seed, draw_database(model, nsim, run, request))
  if (!is_one_table(schema)) {
    return(as_given(drawn))
  }
  rows <- as_given(exit(drawn))
  if (inherits(rows, "data.table")) {
    # `attr<-` would copy it, and so stop `:=` from working in place.
    data.table::setattr(rows, "seed", state)
  } else {
    attr(rows, "seed") <- state
  }
  rows
}

# Draws of one table, after the columns of `given` that the model does not draw.
with_passed_columns <- function(drawn, given, schema) {
  if (!is_one_table(schema)) {
    return(drawn)
  }
  size <- nrow(drawn$tables[[1]])
  own <- without_column(
    drawn$tables[[1]],
    intersect(names(given), schema$fresh[[1]])
  )
  passed <- take_rows(
    without_column(given, names(own)),
    rep(seq_len(nrow(given)), each = size / max(nrow(given), 1))
  )
  drawn$tables[[1]] <- new_table(c(passed, own), size)
  drawn
}
