#' Multiple imputation with mice
#'
#' Makes `method = "nrgboost"` available to [mice::mice()] once this package is
#' attached. It is an ordinary method for one column, so `post`, `blots`,
#' `where`, `ignore` and the predictor matrix all work as they do for mice's
#' own.
#'
#' Each time mice visits a column, its conditional distribution is fitted on a
#' fresh Bayesian bootstrap of the rows where it is observed. A ridge fit takes
#' the slopes, and boosted trees take the rest. So the imputations are proper:
#' they reflect the model's own uncertainty, as [nrg_impute()]'s do not.
#'
#' An imputed value is one of the observed ones, unless a trend leads far from
#' them: if weight is mostly missing for the tall, the tallest get weights above
#' any that was seen. The trend goes straight on, however it bent before, except
#' that a positive amount falls by ever less. So for a relation that is straight
#' in the logs, impute the logs.
#'
#' A column keeps its sign, and comes no nearer to 0 than a tenth of its least
#' value. Nor does it leave a scale of up to 11 values, or pass an end at which
#' rows pile up: four or more that are at 1 or 100, or that far outnumber those
#' at the values beside them. Use mice's `post` for any other limit. mice itself
#' takes no dates or times, so give it those as numbers.
#'
#' A column with the code -2 in the predictor matrix says which cluster a row is
#' in. A row is then imputed from its cluster's other rows too, and a column
#' that is constant within clusters stays so. `mice::futuremice()` needs
#' `packages = "nrgboost"`.
#'
#' @param y Vector, the column to impute.
#' @param ry Logical vector, `TRUE` in the rows to learn from.
#' @param x Numeric matrix of inputs, with no `NA`.
#' @param wy Logical vector, `TRUE` in the rows to impute; or `NULL` for `!ry`.
#' @param ... Ignored: mice passes on the arguments meant for other methods.
#' @param num_trees,max_leaves Whole numbers, or `NULL` to choose them from the
#'   number of rows. Pass them to `mice()`.
#' @returns A vector like `y`, with a value for each row to impute.
#'
#'   Given a data frame in place of `y`, or as `data`, it imputes that table's
#'   gaps, and returns a named list with each column's values. A row of a
#'   predictor matrix as `type`, or a `formula`, then chooses the inputs.
#' @family imputing and predicting
#' @examplesIf requireNamespace("mice", quietly = TRUE)
#' imputed <- mice::mice(
#'   airquality,
#'   method = "nrgboost", m = 2, maxit = 1, seed = 1, printFlag = FALSE
#' )
#' summary(mice::pool(with(imputed, lm(Ozone ~ Temp))))
#' @export
mice.impute.nrgboost <- function(
  y,
  ry,
  x,
  wy = NULL,
  ...,
  num_trees = NULL,
  max_leaves = NULL
) {
  check_count(num_trees, 1, limits$trees, null_ok = TRUE)
  check_count(max_leaves, 2, limits$leaves, null_ok = TRUE)
  if (missing(y) || !is.null(dim(y)) && (missing(ry) || !is.logical(ry))) {
    given <- mget(c("y", "ry", "x", "wy")[
      !c(missing(y), missing(ry), missing(x), missing(wy))
    ])
    sizes <- Filter(
      length,
      list(num_trees = num_trees, max_leaves = max_leaves)
    )
    return(do.call(
      impute_whole_table,
      c(unname(given), list(...), sizes),
      quote = TRUE
    ))
  }
  wy <- wy %||% !ry
  x <- as.matrix(x)
  check_mice_inputs(y, ry, x, wy)
  if (!any(wy)) {
    return(y[wy])
  }
  weights <- replace(0 * ry, ry, stats::rexp(sum(ry)))
  # Threads would cost more to wake than so small a fit takes.
  run <- new_run(
    if (length(x) > 1e5) getOption("nrgboost.num_threads", 2) else 1
  )
  columns <- mice_inputs(y, ry, x, list(...)[["type"]])
  impute <- function(learnt, wanted) {
    draw_conditional(
      y[learnt],
      lapply(columns, `[`, learnt),
      lapply(columns, `[`, wanted),
      length(y[wanted]),
      weights[learnt],
      run,
      max_rounds = num_trees,
      max_leaves = max_leaves
    )
  }
  cluster <- attr(columns, "cluster")
  if (!has_one_value_within(y[ry], cluster[ry])) {
    columns <- with_cluster_levels(columns, ry)
    return(impute(which(ry), which(wy)))
  }
  # A column of the cluster has one value there: its observed one, or one draw.
  firsts <- which(ry)[!duplicated(cluster[ry])]
  lacking <- which(wy & !cluster %in% cluster[ry])
  lacking <- lacking[!duplicated(cluster[lacking])]
  if (length(lacking) > 0) {
    y[lacking] <- impute(firsts, lacking)
  }
  y[c(firsts, lacking)][match(cluster[wy], cluster[c(firsts, lacking)])]
}

impute_whole_table <- function(
  data,
  type = NULL,
  formula = NULL,
  format = "imputes",
  num_trees = NULL,
  max_leaves = NULL,
  ...
) {
  table <- as_table(data, "data")
  roles <- mice_roles(table, type, formula)
  gaps <- lapply(unclass(table)[roles$targets], is.na)
  # The columns are drawn in turn, twice, so each sees the others.
  for (target in rep(roles$targets, min(length(roles$targets), 2))) {
    inputs <- lapply(
      table[setdiff(union(roles$predictors, roles$targets), target)],
      as_matrix_input
    )
    x <- do.call(cbind, c(list(matrix(0, nrow(table), 0)), inputs))
    table[[target]][gaps[[target]]] <- mice.impute.nrgboost(
      table[[target]],
      !gaps[[target]],
      x,
      num_trees = num_trees,
      max_leaves = max_leaves
    )
  }
  Map(`[`, unclass(table)[roles$targets], gaps)
}

# The columns wanted have gaps, and are not predictors or are on the formula's
# left.
mice_roles <- function(table, type, formula) {
  imputable <- names(table)[vapply(
    table,
    function(x) anyNA(x) && !all(is.na(x)),
    NA
  )]
  if (!is.null(formula)) {
    mentioned <- all.vars(formula[[length(formula)]])
    return(list(
      targets = intersect(imputable, all.vars(formula[[2]])),
      predictors = if ("." %in% mentioned) {
        names(table)
      } else {
        intersect(names(table), mentioned)
      }
    ))
  }
  predictors <- if (is.null(type)) names(table) else names(type)[type != 0]
  targets <- setdiff(imputable, predictors)
  list(
    targets = if (length(targets) > 0) targets else imputable,
    predictors = predictors
  )
}

# The columns of `x`. One whose `type` is -2 says which cluster a row is in. It
# gives way to what the cluster's other rows say: the means of their inputs, and
# those of their observed `y`.
mice_inputs <- function(y, ry, x, type) {
  columns <- lapply(seq_len(ncol(x)), function(j) as.double(x[, j]))
  is_cluster <- if (length(type) == ncol(x)) type == -2
  if (!any(is_cluster)) {
    return(columns)
  }
  cluster <- group_rows(columns[is_cluster])
  columns <- columns[!is_cluster]
  means <- lapply(columns, stats::ave, cluster)
  own <- if (!has_one_value_within(y[ry], cluster[ry])) {
    seen <- as_input(replace(y, !ry, NA))
    means_of_others(net_of_inputs(seen, columns, cluster), cluster)
  }
  structure(
    c(columns, means, own),
    cluster = cluster,
    means = length(columns) + seq_along(means),
    own = 2 * length(columns) + seq_along(own)
  )
}

# A number less what its slopes within clusters explain. In a trial where scores
# rise, a patient who left early would otherwise seem to have a low level.
net_of_inputs <- function(y, columns, cluster) {
  rows <- which(!is.na(y))
  varying <- Filter(
    function(x) !has_one_value_within(x[rows], cluster[rows]),
    columns
  )
  # Each slope needs some ten rows beyond its cluster's first.
  varying <- utils::head(varying, sum(duplicated(cluster[rows])) %/% 10)
  if (is.factor(y) || length(varying) == 0) {
    return(y)
  }
  within <- function(x) x[rows] - stats::ave(x[rows], cluster[rows])
  design <- do.call(cbind, lapply(varying, within))
  slopes <- stats::lm.fit(design, within(y))$coefficients
  y - c(do.call(cbind, varying) %*% replace(slopes, is.na(slopes), 0))
}

# A cluster with no observed `y` has a level all the same: what its means lead
# one to expect, and another cluster's departure from that.
with_cluster_levels <- function(columns, ry) {
  cluster <- attr(columns, "cluster")
  lacking <- which(!cluster %in% cluster[ry])
  if (length(lacking) == 0) {
    return(columns)
  }
  seen <- which(ry)[!duplicated(cluster[ry])]
  used <- utils::head(attr(columns, "means"), length(seen) %/% 10)
  means <- do.call(cbind, c(list(1 + 0 * cluster), columns[used]))
  own <- match(cluster[lacking], unique(cluster[lacking]))
  donors <- sample(rep_len(sample.int(length(seen)), max(own, length(seen))))
  for (j in attr(columns, "own")) {
    fit <- stats::lm.fit(means[seen, , drop = FALSE], columns[[j]][seen])
    slopes <- replace(fit$coefficients, is.na(fit$coefficients), 0)
    columns[[j]][lacking] <- means[lacking, , drop = FALSE] %*%
      slopes +
      fit$residuals[donors[own]]
  }
  columns
}

# A column as numbers with no NA, as mice would pass it.
as_matrix_input <- function(x) {
  design_of(list(as_input(x)), length(x))[, -1, drop = FALSE]
}

check_mice_inputs <- function(y, ry, x, wy) {
  if (!any(ry) || nrow(x) != length(y) || !all(is.finite(x[ry | wy, ]))) {
    fail_argument(
      "`x` must be finite and have a row for each of `y`, ",
      "and `ry` must mark some."
    )
  }
  # mice does not say which column this is.
  if (is_category(y) && looks_like_identifier(length(unique(y[ry])), sum(ry))) {
    fail_column(
      "A column to impute looks like an identifier: ",
      "nearly all its values differ.",
      hint = "Set its `method` to `\"\"`."
    )
  }
  if (is.double(y) && any(is.infinite(unclass(y)[ry]))) {
    fail_column(
      "A column to impute has an infinite value.",
      hint = "Replace it with NA or a finite value."
    )
  }
}
