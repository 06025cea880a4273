# The column that a prediction is for, and what can be asked of it.

column_to_predict <- function(model, target, type) {
  column <- table_columns(model)[[target_column(model, target)]]
  check_predictable(column, type)
  column
}

target_column <- function(model, target) {
  names <- names(table_columns(model))
  target <- target %||% model$target %||% if (length(names) == 1) names
  if (is.null(target)) {
    fail_argument(
      "`target` is needed, as the model was fitted with no response.",
      hint = paste0(
        "Name one of its columns: ",
        quoted(visible_names(names)),
        "."
      )
    )
  }
  if (rlang::is_string(target, setdiff(prediction_types, names))) {
    fail_argument(
      "`target` must be a column, not ",
      quoted(target),
      ".",
      hint = paste0("Did you mean `type = ", quoted(target), "`?")
    )
  }
  check_choice(target, visible_names(names))
  match(target, names)
}

check_predictable <- function(column, type) {
  delayedAssign("name", ticked(column$name))
  if (column$num_values == 0) {
    fail_argument(
      "Column ",
      name,
      " was all NA in training, so it cannot be predicted."
    )
  }
  if (
    type %in% c("prob", "class") && column$kind == "number" && !is_flag(column)
  ) {
    fail_argument(
      "`type = ",
      quoted(type),
      "` is for categories and 0/1 columns, and ",
      name,
      " holds numbers.",
      hint = "Use `type = \"distribution\"`, or fit it as a factor."
    )
  }
  if (type %in% c("quantile", "cdf") && !column$ordered) {
    fail_argument(
      "`type = ",
      quoted(type),
      "` is for numbers and ordered factors, and ",
      name,
      " holds categories.",
      hint = "Use `type = \"prob\"`."
    )
  }
}

check_probs <- function(probs) {
  if (
    !is.numeric(probs) ||
      length(probs) == 0 ||
      !isTRUE(all(probs >= 0 & probs <= 1))
  ) {
    fail_argument("`probs` must be numbers from 0 to 1.")
  }
}

check_points <- function(column, at) {
  fits <- is.atomic(at) &&
    length(at) > 0 &&
    !anyNA(at) &&
    !any(is.infinite(at)) &&
    (column$kind == "number" ||
      !anyNA(match_labels(as.character(at), column$labels)))
  if (!fits) {
    fail_argument(
      "`at` must be values of ",
      ticked(column$name),
      ", with no NA or Inf, not ",
      describe(at),
      "."
    )
  }
}

scoring_types <- c("log_density", "energy", "surprise", "outlier")

prediction_types <- c(
  "response",
  "class",
  "prob",
  "quantile",
  "cdf",
  "distribution",
  scoring_types
)

is_flag <- function(column) {
  column$kind == "number" &&
    column$num_values == 2 &&
    identical(
      c(
        column$lattice$min,
        column$lattice$max,
        position_length(column$lattice)
      ),
      c(0, 1, 1)
    )
}

# The chances of a 0/1 column, or any column's likeliest class as a factor.
as_classes <- function(answer, column, type) {
  if (column$kind == "category") {
    labels <- if (is.factor(answer)) answer else category_cells(answer)
    return(if (is.factor(labels)) labels else factor(labels, column$labels))
  }
  names <- list(NULL, c("0", "1", "NA")[seq_len(ncol(answer))])
  chances <- matrix(answer, nrow(answer), ncol(answer), dimnames = names)
  if (type == "class") {
    return(factor(1 * (chances[, 2] > chances[, 1]), 0:1))
  }
  `attr<-`(chances, "mc_se", attr(answer, "mc_se"))
}

type_to_ask <- function(type, column) {
  if (type %in% c("class", "prob") && column$kind == "number") {
    return("distribution")
  }
  if (type == "class") "response" else type
}
