#' Tidy a model, for broom
#'
#' Methods for the generics that broom and the generics package export.
#'
#' @param x A model from [nrgboost()] or [density_forest()].
#' @param data,newdata A data frame or matrix to add columns to. One of the two
#'   is needed, as the model does not keep its own.
#' @param target String, the column to predict, or `NULL` for the response of
#'   the model's formula, if it has one.
#' @param interval String. `"prediction"` adds `.lower` and `.upper`, the
#'   quantiles that hold `conf.level` of a number's distribution; `"none"` does
#'   not.
#' @param conf.level Number from 0 to 1.
#' @param ... For `augment()`, further arguments to
#'   [predict()][predict.nrgboost], other than `type`. Otherwise ignored.
#' @returns A tibble. `tidy()` has a row for each column, as in
#'   [summary()][summary.nrgboost]. `glance()` has one row for the model.
#'   `augment()` adds `.log_density` and, if there is a target, `.fitted`, with
#'   `.resid` for an observed number. Row names become `.rownames`.
#' @family other packages
#' @examplesIf requireNamespace("generics", quietly = TRUE)
#' fit <- nrgboost(Petal.Width ~ ., iris, num_trees = 30)
#' generics::tidy(fit)
#' generics::glance(fit)
#' generics::augment(fit, head(iris))
#' @exportS3Method generics::tidy
tidy.nrgboost <- function(x, ...) {
  in_container(column_table(open_model(x)), "tbl_df")
}

#' @rdname tidy.nrgboost
#' @exportS3Method generics::glance
glance.nrgboost <- function(x, ...) {
  model <- open_model(x)
  log_lik <- logLik(x)
  row <- data.frame(
    num_trees = length(model$trees),
    max_leaves = model$settings$max_leaves,
    num_columns = length(table_columns(model)),
    logLik = c(log_lik),
    logLik_se = attr(log_lik, "se"),
    df = attr(log_lik, "df"),
    nobs = nobs(x)
  )
  in_container(row, "tbl_df")
}

#' @rdname tidy.nrgboost
#' @exportS3Method generics::augment
augment.nrgboost <- function(
  x,
  data = NULL,
  newdata = NULL,
  target = NULL,
  ...,
  interval = "none",
  conf.level = 0.95
) {
  model <- open_model(x)
  check_choice(interval, c("none", "prediction"))
  check_number(conf.level, 0, 1)
  data <- newdata %||% data
  table <- read_newdata(model, data, "data")
  target <- target %||% model$target
  added <- saying_each_once(c(
    if (!is.null(target)) {
      columns_for_target(
        x,
        table,
        column_to_predict(model, target, "response"),
        interval,
        conf.level,
        ...
      )
    },
    list(.log_density = predict(x, table, NULL, "log_density", ...))
  ))
  table[names(added)] <- added
  has_names <- if (is.data.frame(data)) {
    is.character(attr(data, "row.names"))
  } else {
    !is.null(rownames(data))
  }
  in_container(
    new_table(
      c(if (has_names) list(.rownames = rownames(data)), table),
      nrow(table)
    ),
    "tbl_df"
  )
}

columns_for_target <- function(fit, table, column, interval, level, ...) {
  added <- list(.fitted = predict(fit, table, column$name, "response", ...))
  if (interval == "prediction") {
    bounds <- predict(
      fit,
      table,
      column$name,
      "quantile",
      probs = c(1 - level, 1 + level) / 2,
      ...
    )
    added[c(".lower", ".upper")] <- list(bounds[, 1], bounds[, 2])
  }
  if (column$kind == "number" && !all(is.na(table[[column$name]]))) {
    added$.resid <- observed_values(column, table) - added$.fitted
  }
  added
}
