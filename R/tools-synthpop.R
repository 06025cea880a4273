# synthpop's comparisons need both tables to have the same levels. These methods
# pool the real data's rare levels as the release did, and pass it on.

pooled_like <- function(data, release) {
  data <- rows_of_copy(data)
  data <- data[!names(data) %in% new_columns_of(release)]
  release <- as_plain_synds(release)
  copy <- copies_of(release)[[1]]
  for (name in intersect(names(Filter(is_text, copy)), names(data))) {
    drawn <- copy[[name]]
    levels <- levels(drawn) %||%
      unique(unlist(lapply(copies_of(release), `[[`, name)))
    labels <- as.character(data[[name]])
    is_pooled <- !is.na(labels) & !labels %in% levels
    if (is.factor(drawn) || any(is_pooled)) {
      labels[is_pooled] <- c(
        intersect("Other", levels),
        names(which.max(table(drawn)))
      )[1]
      data[[name]] <- if (is.factor(drawn)) {
        factor(labels, levels, ordered = is.ordered(drawn))
      } else {
        labels
      }
    }
  }
  data
}

as_plain_synds <- function(release) {
  dropped <- new_columns_of(release)
  copies <- lapply(copies_of(release), function(copy) {
    without_column(as_table(rows_of_copy(copy), "object"), dropped)
  })
  release$syn <- if (release$m == 1) copies[[1]] else copies
  kept <- names(copies[[1]])
  for (field in c("method", "smoothing", "cont.na")) {
    release[[field]] <- release[[field]][kept]
  }
  release[c("obs.vars", "k")] <- list(kept, nrow(copies[[1]]))
  `class<-`(release, "synds")
}

#' @exportS3Method synthpop::compare
compare.nrg_syn <- function(object, data, ...) {
  synthpop::compare(as_plain_synds(object), pooled_like(data, object), ...)
}

#' @exportS3Method synthpop::utility.tables
utility.tables.nrg_syn <- function(object, data, ...) {
  synthpop::utility.tables(
    as_plain_synds(object),
    pooled_like(data, object),
    ...
  )
}

#' @exportS3Method synthpop::utility.tab
utility.tab.nrg_syn <- function(object, data, ...) {
  synthpop::utility.tab(as_plain_synds(object), pooled_like(data, object), ...)
}

#' @exportS3Method synthpop::utility.gen
utility.gen.nrg_syn <- function(object, data, ...) {
  synthpop::utility.gen(as_plain_synds(object), pooled_like(data, object), ...)
}

#' @rdname nrg_syn
#' @param formula An object from `nrg_syn()`. `model.frame()` returns `data`
#'   with its rare levels pooled as the release's were, for synthpop's
#'   `compare()` of a fitted model.
#' @importFrom stats model.frame
#' @export
model.frame.nrg_syn <- function(formula, data, ...) {
  check_no_dots(...)
  pooled_like(as_table(data, "data"), formula)
}

# Keys and made-up values are new, so synthpop is not to compare them.
new_columns_of <- function(release) {
  c(release$structure$id, unlist(release$checks$fake))
}
