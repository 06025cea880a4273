#' Plot a release beside the real data
#'
#' Shows real and synthetic rows side by side: each column, the most related
#' pairs, and for units their sizes and trajectories. The picture shows real
#' data, and is as confidential as that.
#'
#' @param x An object from [nrg_syn()]. Its first copy is shown.
#' @param data The real data, as [nrg_syn()] was given it; or `NULL` to show the
#'   release alone.
#' @param ... Must be empty.
#' @param table String, which of some linked tables to show, or `NULL` for the
#'   largest.
#' @param columns Character vector of columns, or `NULL` for the nine that are
#'   furthest from the real ones.
#' @returns `x`, invisibly.
#' @family synthetic data
#' @examples
#' plot(nrg_syn(faithful, seed = 1, num_trees = 10), faithful)
#' @export
plot.nrg_syn <- function(x, data = NULL, ..., table = NULL, columns = NULL) {
  check_no_dots(...)
  databases <- release_databases(x, data)
  names <- private_tables(databases[[1]])
  sizes <- vapply(databases[[1]]$tables[names], nrow, 1L)
  table <- table %||% names[which.max(sizes)]
  check_choice(table, names)
  panels <- table_panels(databases, table, columns, 9, 2)
  panels <- utils::head(unlist(panels, recursive = FALSE), 16)
  draw_panels(panels, legend_text(databases))
  invisible(x)
}
