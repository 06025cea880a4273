#' Plot a model
#'
#' Pictures of a fitted model, in base graphics. The model is drawn in orange,
#' and `data` in grey. Darker shades mean more. A vertical line marks the number
#' of trees in use, or a row's own value.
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
#' @param data A data frame or matrix to compare with, or `NULL`.
#' @param columns Character vector of the columns to show, or `NULL` for the
#'   first few: 12 marginals, 5 for pairs, 2 for a density, 25 for dependence,
#'   and the default target for a conditional.
#' @param ... Must be empty.
#' @param main String, a title for the whole figure, or `NULL`.
#' @inheritParams predict.nrgboost
#' @returns `x`, invisibly. R's random state is left as it was.
#' @examples
#' set.seed(1)
#' fit <- nrgboost(Petal.Width ~ ., iris, num_trees = 60)
#' plot(fit)
#' plot(fit, "marginals", iris)
#' plot(fit, "pairs", iris)
#' plot(fit, "density", iris, columns = c("Petal.Length", "Sepal.Width"))
#' plot(fit, "conditional", iris[51, ])
#' plot(fit, "dependence")
#' @export
plot.nrgboost <- function(
  x,
  type = "learning",
  data = NULL,
  columns = NULL,
  ...,
  main = NULL,
  num_trees = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  model <- open_model(x, num_trees)
  check_choice(type, c("learning", names(most_columns)))
  run <- new_run(num_threads)
  table <- if (!is.null(data) || type == "conditional") {
    read_newdata(model, data, "data")
  }
  if (identical(nrow(table), 0L)) {
    fail_argument("`data` has no rows.")
  }
  if (!is.null(main)) {
    check_string(main)
    local_par(oma = graphics::par("oma") + c(0, 0, 2, 0))
  }
  if (type == "learning") {
    plot_learning(model, run, table)
  } else {
    draw <- switch(
      type,
      marginals = plot_marginals,
      pairs = plot_pairs,
      density = plot_density,
      conditional = plot_conditional,
      dependence = plot_dependence
    )
    columns <- columns_to_plot(model, type, columns)
    with_seed(1, draw(model, run, table, columns))
  }
  graphics::title(main, outer = TRUE)
  invisible(x)
}

most_columns <- c(
  marginals = 12,
  pairs = 5,
  density = 2,
  conditional = 1,
  dependence = 25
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
  columns <- columns %||% utils::head(has_values, most_columns[[type]])
  for (column in columns) {
    check_choice(column, has_values, "columns")
  }
  fewest <- if (type %in% c("marginals", "conditional")) 1 else 2
  most <- switch(
    type,
    conditional = 1,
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
