#' The parsnip engine
#'
#' Once this package is loaded, `parsnip::boost_tree(engine = "nrgboost")` works
#' for regression and classification. `nrg_train()` is the function that parsnip
#' calls.
#'
#' `trees`, `tree_depth`, `learn_rate` and `min_n` can be tuned, and all numbers
#' of trees are scored from one fit. Case weights are taken. Regression has the
#' prediction types `"pred_int"` and, from parsnip 1.3, `"quantile"`. Other
#' arguments of [nrgboost()] go in `set_engine()`. Messages are not shown, and a
#' level that the training rows lacked is summed out with no warning, as
#' resampling often causes that. Given a formula, `parsnip::fit()` drops each
#' row that has an `NA` before the engine sees it. `fit_xy()` and a recipe keep
#' those rows.
#'
#' `parsnip::extract_fit_engine()` gives the whole model, in which the outcome
#' has its own name. So it can also draw rows, such as more of a rare class. The
#' fit does not warn if its draws differ from the data: [nrg_check()] says so.
#'
#' @inheritParams nrgboost
#' @param x A data frame of inputs.
#' @param y A numeric vector or a factor, the outcome.
#' @param weights Numeric vector with an element for each row, or `NULL`.
#' @param weight_type String, or `NULL` to take integers as counts and doubles
#'   as importance, which is how parsnip passes its two kinds of case weight.
#' @param tree_depth Whole number from 1 to 16, or `NULL`. A tree has up to
#'   `2^tree_depth` leaves, at any depth.
#' @param min_n Number, or `NULL`. The fewest training rows in a leaf.
#' @param ... Further arguments to [nrgboost()].
#' @returns A model as from [nrgboost()], which also has the class
#'   `"nrg_engine"`.
#' @family other packages
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' spec <- parsnip::boost_tree("regression", engine = "nrgboost", trees = 20)
#' predict(parsnip::fit(spec, mpg ~ ., mtcars), head(mtcars), type = "pred_int")
#' @keywords internal
#' @export
nrg_train <- function(
  x,
  y,
  weights = NULL,
  tree_depth = NULL,
  min_n = NULL,
  ...,
  max_leaves = NULL,
  focus = NULL,
  weight_type = NULL,
  control = nrg_control(),
  verbose = FALSE
) {
  outcome <- outcome_in(parent.frame()) %||% ".outcome"
  check_count(tree_depth, 1, 16, null_ok = TRUE)
  control$min_data_in_leaf <- min_n %||% control$min_data_in_leaf
  table <- as_table(x, "x")
  if (NROW(y) != nrow(table)) {
    fail_argument(
      "`y` must have a value for each of the ",
      counted(nrow(table), "row"),
      " of `x`."
    )
  }
  outcome <- utils::tail(make.unique(c(names(table), outcome)), 1)
  table[[outcome]] <- y
  formula <- rlang::new_formula(as.symbol(outcome), quote(.))
  fit <- without_remarks(nrgboost(
    formula,
    table,
    ...,
    max_leaves = max_leaves %||% if (!is.null(tree_depth)) 2^tree_depth,
    weights = !!weights,
    weight_type = weight_type %||% if (is.double(weights)) "sampling",
    focus = focus,
    control = control,
    verbose = verbose
  ))
  `class<-`(fit, c("nrg_engine", class(fit)))
}

# parsnip passes the outcome as a bare vector. Its name stays beside it, in the
# frame from which parsnip calls: as `y_var` after fit_xy() or a workflow, and
# in the `formula` after fit().
outcome_in <- function(caller) {
  frame <- Find(
    function(frame) rlang::env_has(frame, "y"),
    c(caller, rlang::env_parents(caller))
  )
  if (is.null(frame) || environmentName(topenv(frame)) != "parsnip") {
    return(NULL)
  }
  name <- frame$y_var %||% frame$formula[[2]]
  if (is.call(name)) {
    deparse1(name)
  } else if (length(name) == 1) {
    as.character(name)
  }
}

#' @export
predict.nrg_engine <- function(object, ...) without_remarks(NextMethod())

#' @rawNamespace S3method(parsnip::multi_predict, "_nrg_engine")
multi_predict._nrg_engine <- function(
  object,
  new_data,
  type = NULL,
  trees = NULL,
  ...
) {
  most <- length(open_model(object$fit)$trees)
  trees <- sort(trees %||% most)
  lapply(trees, check_count, 0, limits$trees, arg = "trees")
  type <- type %||%
    if (object$spec$mode == "classification") "class" else "numeric"
  answers <- lapply(trees, function(count) {
    object$spec$method$pred[[type]]$args$num_trees <- min(count, most)
    cbind(trees = count, stats::predict(object, new_data, type = type, ...))
  })
  rows <- split(
    do.call(rbind, answers),
    rep(seq_len(nrow(new_data)), length(trees))
  )
  in_container(
    new_table(
      list(.pred = lapply(unname(rows), in_container, "tbl_df")),
      nrow(new_data)
    ),
    "tbl_df"
  )
}

register_engine <- function(...) {
  if ("nrgboost" %in% parsnip::get_from_env("boost_tree")$engine) {
    return(invisible())
  }
  for (mode in c("regression", "classification")) {
    register_mode(mode)
  }
  arguments <- c(
    trees = "num_trees",
    tree_depth = "tree_depth",
    learn_rate = "shrinkage",
    min_n = "min_n"
  )
  ranges <- list(
    trees = c(10L, 400L),
    tree_depth = c(2L, 9L),
    learn_rate = c(-1.5, -0.3),
    min_n = c(0L, 20L)
  )
  for (name in names(arguments)) {
    parsnip::set_model_arg(
      "boost_tree",
      "nrgboost",
      name,
      arguments[[name]],
      list(pkg = "dials", fun = name, range = ranges[[name]]),
      has_submodel = name == "trees"
    )
  }
  register_predictions()
}

register_mode <- function(mode) {
  parsnip::set_model_engine("boost_tree", mode, "nrgboost")
  parsnip::set_dependency("boost_tree", "nrgboost", "nrgboost", mode)
  parsnip::set_fit(
    "boost_tree",
    mode,
    "nrgboost",
    list(
      interface = "data.frame",
      protect = c("x", "y", "weights"),
      func = c(pkg = "nrgboost", fun = "nrg_train"),
      defaults = list()
    )
  )
  parsnip::set_encoding(
    "boost_tree",
    mode,
    "nrgboost",
    list(
      predictor_indicators = "none",
      compute_intercept = FALSE,
      remove_intercept = FALSE,
      allow_sparse_x = FALSE
    )
  )
}

register_predictions <- function() {
  register <- function(mode, name, post = NULL, ...) {
    parsnip::set_pred(
      "boost_tree",
      mode,
      "nrgboost",
      name,
      list(
        pre = NULL,
        post = post,
        func = c(fun = "predict"),
        args = list(object = quote(object$fit), newdata = quote(new_data), ...)
      )
    )
  }
  as_tibble <- function(x, object) in_container(as_table(x, "x"), "tbl_df")
  as_interval <- function(x, object) {
    stats::setNames(as_tibble(x), c(".pred_lower", ".pred_upper"))
  }
  register("classification", "class")
  register("classification", "prob", as_tibble, type = "prob")
  register("classification", "raw")
  register("regression", "numeric")
  register("regression", "raw")
  register(
    "regression",
    "pred_int",
    as_interval,
    type = "quantile",
    probs = quote(c(1 - level, 1 + level) / 2)
  )
  if (utils::packageVersion("parsnip") >= "1.3.0") {
    register(
      "regression",
      "quantile",
      parsnip::matrix_to_quantile_pred,
      type = "quantile",
      probs = quote(object$spec$quantile_levels)
    )
  }
}
