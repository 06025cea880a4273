#' Analyse a release
#'
#' `with()` fits a model on each copy of a release, and `summary()` pools the
#' fits into estimates of the population's values.
#'
#' @details
#' `expr` sees the columns of a table, or the tables of a database, by name. It
#' sees the whole copy as `.data`, and a survey's as `design` too.
#'
#' An estimate is the mean over the `m` copies. Its variance is their mean
#' variance times `k / n + 1 / m` (Raab, Nowok and Dibben, 2016), which holds
#' for one copy too. Where the copies differ by more than their own variances
#' say, that spread takes the place of the second part.
#'
#' The intervals do not allow for shrinkage, by which an effect of under four
#' standard errors comes out too small. A private release shrinks effects more,
#' badly in a small table, and its intervals also leave out the privacy noise.
#'
#' @param data An object from [nrg_syn()].
#' @param expr An expression that fits any model with [coef()] and [vcov()]
#'   methods.
#' @param object An object from `with()`.
#' @param ... Must be empty.
#' @param level Number from 0 to 1, the intervals' confidence.
#' @returns `with()` returns a list of the fits, of class `"nrg_fits"`.
#'   `summary()` returns a data frame of `term`, `estimate`, `std.error`,
#'   `conf.low` and `conf.high`.
#' @references Raab, G. M., Nowok, B. and Dibben, C. (2016). Practical data
#'   synthesis for large samples. *Journal of Privacy and Confidentiality* 7(3).
#' @family synthetic data
#' @examples
#' release <- nrg_syn(faithful, m = 2, seed = 1, num_trees = 10)
#' summary(with(release, lm(waiting ~ eruptions)))
#' @export
with.nrg_syn <- function(data, expr, ...) {
  check_no_dots(...)
  expr <- substitute(expr)
  env <- parent.frame()
  fits <- lapply(copies_of(data), function(copy) {
    is_design <- inherits(copy, "survey.design")
    copy <- if (is_linked_data(copy) && !inherits(copy, "dm")) {
      lapply(copy, collect_table)
    } else {
      collect_table(copy)
    }
    seen <- c(list(.data = copy), if (is_design) list(design = copy))
    eval(expr, as.list(rows_of_copy(copy)), list2env(seen, parent = env))
  })
  structure(
    fits,
    class = "nrg_fits",
    ratio = data$k / data$n,
    is_private = !is.null(data$checks$privacy)
  )
}

#' @rdname with.nrg_syn
#' @export
summary.nrg_fits <- function(object, ..., level = 0.95) {
  check_no_dots(...)
  check_number(level, 1e-9, 1 - 1e-9)
  fits <- lapply(object, estimates_of)
  terms <- unique(unlist(lapply(fits, rownames)))
  by_copy <- function(k) {
    values <- lapply(fits, function(x) x[match(terms, rownames(x)), k])
    matrix(unlist(values), length(terms))
  }
  estimates <- by_copy(1)
  within <- rowMeans(by_copy(2), na.rm = TRUE)
  between <- apply(estimates, 1, stats::var, na.rm = TRUE)
  errors <- sqrt(
    within *
      attr(object, "ratio") +
      pmax(within, between, na.rm = TRUE) / rowSums(!is.na(estimates))
  )
  if (attr(object, "is_private")) {
    mention(
      "These intervals leave out the privacy noise, and the model's bias ",
      "towards no effect, so they are too narrow."
    )
  }
  estimate <- rowMeans(estimates, na.rm = TRUE)
  reach <- stats::qnorm((1 + level) / 2) * errors
  data.frame(
    term = terms,
    estimate = estimate,
    std.error = errors,
    conf.low = estimate - reach,
    conf.high = estimate + reach
  )
}

#' @export
print.nrg_fits <- function(x, ...) {
  writeLines(paste("Pooled over", counted(length(x), "copy", "copies")))
  print(summary(x), row.names = FALSE)
  invisible(x)
}

# A row for each term, of its estimate and its variance.
estimates_of <- function(fit) {
  read <- rlang::try_fetch(
    list(stats::coef(fit), as.matrix(stats::vcov(fit))),
    error = function(e) {
      fail_argument(
        "`expr` must give a model with `coef()` and `vcov()`, not ",
        describe(fit),
        "."
      )
    }
  )
  estimates <- read[[1]]
  variances <- diag(read[[2]])
  if (is.list(estimates)) {
    # A mixed model's coef() is by group, and its vcov() of the fixed effects.
    check_installed("nlme", "to pool a mixed model")
    estimates <- nlme::fixef(fit)
  } else if (is.matrix(estimates)) {
    is_by_row <- startsWith(names(variances)[1], rownames(estimates)[1])
    estimates <- c(if (isTRUE(is_by_row)) t(estimates) else estimates)
    names(estimates) <- names(variances)
  }
  terms <- names(estimates) %||% as.character(seq_along(estimates))
  at <- match(terms, names(variances))
  at <- if (all(is.na(at))) seq_along(terms) else at
  `rownames<-`(cbind(as.double(estimates), variances[at]), terms)
}
