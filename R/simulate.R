#' Draw synthetic rows
#'
#' @details
#' Where the unknown cells are few enough to list, draws are exact. Otherwise
#' each row is the end of its own Gibbs chain. A free chain starts from one of
#' the model samples that the fit kept. A conditioned one is annealed from the
#' starting model through the trees, which puts it in the right mode.
#'
#' In `where`, conditions on single columns joined by `&` restrict the chains,
#' so a rare one costs no more than a common one. Any other condition is met by
#' drawing more rows and rejecting some, which gives up after about 100 times as
#' many as were asked for (at least 20,000). You get every row or an error.
#'
#' Synthetic rows carry no formal privacy guarantee. See [nrg_compare()].
#'
#' @inheritParams predict.nrgboost
#' @param nsim Whole number. How many rows to draw, for each row of `given` if
#'   there is one.
#' @param seed Whole number, or `NULL`, as for [stats::simulate()]. With a seed,
#'   R's random state is left as it was.
#' @param given A data frame of fixed values, which come back exactly as given,
#'   or `NULL`. An `NA` or an absent column is drawn.
#' @param where A one-sided formula that every row meets, such as
#'   `~ age > 60 & sex == "Female"`, or `NULL`.
#' @param num_sweeps Whole number, or `NULL` for 6. How many times each chain
#'   redraws every column at the end. Raise it if [nrg_check()] says so.
#' @param temperature Number from 0.01 to 100. Bins are drawn in proportion to
#'   their probability to the power `1 / temperature`, so a value under 1 gives
#'   more typical rows.
#' @returns A data frame, or a tibble or data.table if the model was fitted to
#'   one, with the training data's names, types and levels, and the attribute
#'   `"seed"`.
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
  num_threads = getOption("nrgboost.num_threads", 2),
  future = FALSE
) {
  check_no_dots(...)
  check_model(object)
  check_count(nsim, 0, limits$rows)
  check_count(num_sweeps, 0, 1e6, null_ok = TRUE)
  check_number(temperature, 0.01, 100)
  engine <- new_engine(object, num_threads, num_trees, temperature, future)
  if (engine$is_forest && temperature != 1) {
    fail("`temperature` must be 1 for a density forest.")
  }
  request <- read_request(object, given, where, na)
  check_size(nsim * nrow(request$given), length(object$columns), "`nsim`")
  state <- seed_attribute(seed)
  rows <- with_seed(
    seed,
    draw_request(object, engine, request, nsim, num_sweeps)
  )
  rows <- in_container(rows, object$container)
  if (inherits(rows, "data.table")) {
    # `attr<-` would copy it, and so stop `:=` from working in place.
    data.table::setattr(rows, "seed", state)
  } else {
    attr(rows, "seed") <- state
  }
  rows
}

read_request <- function(model, given, where, na) {
  given <- if (is.null(given)) {
    new_table(list(), 1)
  } else {
    read_newdata(model, given, "given")
  }
  strangers <- setdiff(names(given), names(model$columns))
  if (length(strangers) > 0) {
    fail("`given` has ", ticked(strangers), ", which the model does not.")
  }
  bins <- encode_table(model, given, na, on_unseen = function(problem) {
    fail(problem, hint = "The model cannot draw rows with them in `given`.")
  })
  conditions <- read_where(model, where)
  check_given_meets(
    conditions$terms,
    fixed_cells(model, given, seq_len(nrow(given)))
  )
  query <- new_query(model, bins, conditions$weights)
  if (any(query$clashes > 0)) {
    fail_on_clash(model, bins, conditions$weights, which(query$clashes > 0)[1])
  }
  c(list(given = given, query = restrict_gates(model, query)), conditions)
}

fail_on_clash <- function(model, bins, weights, row) {
  for (variable in model$variables) {
    members <- variable$columns
    known <- vapply(bins[members], `[`, integer(1), row)
    allowed <- allowed_states(variable, known, weights[names(known)])
    if (allowed$clashes > 0) {
      fail(
        "The conditions on ",
        ticked(names(known)),
        " cannot be met together",
        if (any(!is.na(known))) paste0(" for row ", row, " of `given`"),
        ".",
        hint = "In the training data, these columns determine one another."
      )
    }
  }
}

# `count` rows for each of `rows` of the request.
draw_table <- function(model, engine, request, rows, count, num_sweeps) {
  states <- matrix(0L, 0, length(model$variables))
  if (count * length(rows) > 0) {
    query <- query_rows(request$query, rows)
    states <- draw_states(model, engine, query, count, num_sweeps)
    is_free <- function(j) rep(query$codes[, j] == free_code, each = count)
    states <- mend_skips(model, engine, states, is_free)
  }
  fixed <- fixed_cells(model, request$given, rep(rows, each = count))
  decode_states(model, states, fixed, request$narrowed)
}

draw_request <- function(model, engine, request, nsim, num_sweeps) {
  draw <- function(rows, count) {
    draw_table(model, engine, request, rows, count, num_sweeps)
  }
  num_given <- nrow(request$given)
  if (length(request$terms) == 0 || nsim * num_given == 0) {
    return(draw(seq_len(num_given), nsim))
  }
  draw_until_met(draw, request$terms, num_given, nsim)
}

# Rows with no condition, for plots and checks.
model_rows <- function(model, engine, count) {
  request <- read_request(model, given = NULL, where = NULL, na = "unknown")
  draw_request(model, engine, request, count, num_sweeps = NULL)
}
