#' Plot a model
#'
#' Pictures of a fitted model, in base graphics. The model is drawn in orange,
#' and `data` in grey. Darker shades mean more. A vertical line marks the number
#' of trees in use, or a row's own value. A triangle on an axis marks a tail
#' that is cropped.
#'
#' @param x A model from [nrgboost()] or [density_forest()].
#' @param type String:
#'   * `"learning"`: scores against the number of trees, on the training rows,
#'     on the validation rows and on `data`.
#'   * `"marginals"`: the distribution of each column.
#'   * `"pairs"`: synthetic rows below the diagonal, and `data` above it.
#'   * `"density"`: the joint distribution of two columns.
#'   * `"conditional"`: one column's distribution, given the first row of
#'     `data`.
#'   * `"dependence"`: how much worse each column is predicted when each other
#'     column is shuffled.
#'   * `"effect"`: the target's mean or chance against one column, and at a few
#'     values of a second if there is one. With `data`, the other columns are as
#'     in up to 40 of its rows; without, they are unknown. The numbers also have
#'     the `low` and `high` ends of 90% of the values, or of the rows' chances.
#'   * `"importance"`: the result of [nrg_importance()] on `data`.
#' @param data A data frame or matrix to compare with, or `NULL`.
#' @param columns Character vector of the columns to show, or `NULL` for the
#'   first few: 12 marginals, 5 for pairs, 2 for a density, 25 for dependence,
#'   and the default target for a conditional. The response is always among the
#'   first few. An effect needs one or two.
#' @param ... Must be empty.
#' @param target String, the column whose effect or importance is shown, or
#'   `NULL` for the response.
#' @param draw `FALSE` to return the numbers of `"dependence"`, `"effect"` or
#'   `"importance"` in place of drawing them, or `TRUE`.
#' @param main String, a title for the whole figure, or `NULL`.
#' @param xlim,ylim Two numbers each, the limits of an effect plot, or `NULL`.
#' @param xlab,ylab Strings, its axis labels, or `NULL`.
#' @inheritParams predict.nrgboost
#' @returns `x`, invisibly; or with `draw = FALSE`, a matrix or a data frame.
#'   R's random state is left as it was.
#' @family checking a model
#' @examples
#' set.seed(1)
#' fit <- nrgboost(Petal.Width ~ ., iris, num_trees = 60)
#' plot(fit)
#' plot(fit, "marginals", iris)
#' plot(fit, "pairs", iris)
#' plot(fit, "density", iris, columns = c("Petal.Length", "Sepal.Width"))
#' plot(fit, "conditional", iris[51, ])
#' plot(fit, "dependence")
#' plot(fit, "effect", iris, "Petal.Length")
#' plot(fit, "importance", iris, draw = FALSE)
#' @export
plot.nrgboost <- function(
  x,
  type = "learning",
  data = NULL,
  columns = NULL,
  ...,
  target = NULL,
  draw = TRUE,
  main = NULL,
  xlim = NULL,
  ylim = NULL,
  xlab = NULL,
  ylab = NULL,
  num_trees = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  if (!is_one_table(open_fit(x)$schema)) {
    return(plot_units(
      x,
      if (missing(type)) "trajectories" else type,
      data,
      columns
    ))
  }
  model <- open_model(x, num_trees)
  check_choice(type, c("learning", names(most_columns), "importance"))
  check_flag(draw)
  look <- read_look(
    type,
    list(xlim = xlim, ylim = ylim, xlab = xlab, ylab = ylab)
  )
  run <- new_run(num_threads)
  table <- if (!is.null(data) || type %in% c("conditional", "importance")) {
    read_newdata(model, data, "data")
  }
  if (identical(nrow(table), 0L)) {
    fail_argument("`data` has no rows.")
  }
  columns <- if (type %in% names(most_columns)) {
    columns_to_plot(model, type, columns)
  }
  if (type %in% c("effect", "importance")) {
    target <- column_to_predict(model, target, "response")
  }
  numbers <- with_seed(
    1,
    numbers_to_plot(model, run, type, table, columns, target)
  )
  warn_of_doubts(run)
  if (!draw) {
    return(
      numbers %||%
        fail_argument(
          "`draw = FALSE` is for dependence, effect and importance."
        )
    )
  }
  if (!is.null(main)) {
    check_string(main)
    local_par(oma = graphics::par("oma") + c(0, 0, 2, 0))
  }
  with_seed(
    1,
    switch(
      type,
      learning = plot_learning(model, run, table),
      marginals = plot_marginals(model, run, table, columns),
      pairs = plot_pairs(model, run, table, columns),
      density = plot_density(model, run, table, columns),
      conditional = plot_conditional(model, run, table, columns),
      dependence = plot_dependence(numbers),
      effect = plot_effect(
        numbers,
        table_columns(model)[[columns[1]]],
        target,
        !is.null(table),
        look
      ),
      importance = plot_importance(numbers, target)
    )
  )
  graphics::title(main, outer = TRUE)
  invisible(x)
}

numbers_to_plot <- function(model, run, type, table, columns, target) {
  if (type == "effect" && target$name %in% columns) {
    fail_argument("`columns` must name a column other than the target.")
  }
  switch(
    type,
    dependence = dependence_matrix(model, run, columns),
    effect = effect_tables(model, run, table, columns, target),
    importance = importances(model, run, table, target$name)
  )
}

most_columns <- c(
  marginals = 12,
  pairs = 5,
  density = 2,
  conditional = 1,
  dependence = 25,
  effect = 0
)

columns_to_plot <- function(model, type, columns) {
  has_values <- names(Filter(
    function(column) {
      column$num_values > 0 &&
        (type != "dependence" || column$name %in% names(model$columns))
    },
    table_columns(model)
  ))
  if (type == "conditional") {
    columns <- columns %||% model$target
  }
  first <- utils::head(
    union(intersect(model$target, has_values), has_values),
    most_columns[[type]]
  )
  columns <- columns %||% intersect(has_values, first)
  for (column in columns) {
    check_choice(column, has_values, "columns")
  }
  fewest <- if (type %in% c("marginals", "conditional", "effect")) 1 else 2
  most <- switch(
    type,
    conditional = 1,
    effect = 2,
    density = 2,
    pairs = 10,
    marginals = 36,
    100
  )
  if (length(columns) < fewest || length(columns) > most) {
    fail_argument(
      "`type = ",
      quoted(type),
      "` needs ",
      paste(unique(c(fewest, most)), collapse = " to "),
      " `columns`, not ",
      length(columns),
      "."
    )
  }
  columns
}

read_look <- function(type, look) {
  look <- Filter(length, look)
  if (length(look) > 0 && type != "effect") {
    fail_argument(
      ticked(names(look)),
      one_or_many(look, " is", " are"),
      " for `type = \"effect\"`."
    )
  }
  for (name in intersect(names(look), c("xlim", "ylim"))) {
    if (length(look[[name]]) != 2 || !all(is.finite(look[[name]]))) {
      fail_argument("`", name, "` must be two numbers.")
    }
  }
  look
}
