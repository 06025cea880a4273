# Tables in and out: their containers and their names.

# A plain data frame of the same columns.
as_table <- function(x, arg) {
  if (is.matrix(x) && !is.object(x) || stats::is.mts(x)) {
    names <- colnames(x) %||% paste0("V", seq_len(ncol(x)))
    columns <- lapply(seq_len(ncol(x)), function(j) as.vector(x[, j]))
    return(new_table(stats::setNames(columns, names), nrow(x)))
  }
  if (!is.data.frame(x)) {
    fail_table(
      "`",
      arg,
      "` must be a data frame or a matrix, not ",
      describe(x),
      "."
    )
  }
  new_table(lapply(x, identity), nrow(x))
}

new_table <- function(columns, num_rows) {
  `attributes<-`(
    columns,
    list(
      names = names(columns) %||% character(length(columns)),
      class = "data.frame",
      row.names = .set_row_names(as.integer(num_rows))
    )
  )
}

# Those that do not depend on a column's length.
attributes_of_kind <- function(x) {
  kept <- attributes(x)
  kept[c("names", "dim", "dimnames", "tsp")] <- NULL
  kept
}

take_rows <- function(table, rows) {
  new_table(lapply(table, take_cells, rows), length(rows))
}

with_columns <- function(table, columns) {
  new_table(`[<-`(unclass(table), names(columns), columns), nrow(table))
}

check_unique_names <- function(names, used, arg) {
  repeated <- intersect(names[duplicated(names)], used)
  if (length(repeated) > 0) {
    fail_table(
      "`",
      arg,
      "` has more than one column named ",
      ticked(repeated),
      ".",
      hint = "Rename them, for example with `make.unique()`."
    )
  }
}

check_has_columns <- function(table, names, arg, hint = NULL) {
  absent <- setdiff(names, names(table))
  if (length(absent) > 0) {
    fail_table(
      "`",
      arg,
      "` has no ",
      one_or_many(absent, "column"),
      " ",
      ticked(absent),
      ".",
      hint = hint
    )
  }
}

check_training_table <- function(table) {
  if (nrow(table) == 0) {
    fail_table("`data` has no rows.")
  }
  if (ncol(table) == 0 || ncol(table) > limits$columns) {
    fail_limit(
      "`data` must have from 1 to ",
      counted(limits$columns),
      " columns to model, not ",
      counted(ncol(table)),
      "."
    )
  }
  check_named_columns(table, "data")
  check_size(nrow(table), ncol(table), "`data`")
}

check_named_columns <- function(table, arg) {
  unnamed <- which(is.na(names(table)) | names(table) == "")
  if (length(unnamed) > 0) {
    fail_table("Column ", unnamed[1], " of ", ticked(arg), " has no name.")
  }
}

container_of <- function(x) {
  c(intersect(class(x), c("data.table", "tbl_df")), "data.frame")[1]
}

in_container <- function(table, container) {
  if (
    container == "data.table" && requireNamespace("data.table", quietly = TRUE)
  ) {
    return(data.table::as.data.table(table))
  }
  if (container == "tbl_df") {
    class(table) <- c("tbl_df", "tbl", "data.frame")
  }
  table
}

stack_tables <- function(tables) {
  lapply(stats::setNames(nm = names(tables[[1]])), function(name) {
    cells <- unlist(lapply(tables, function(table) unclass(table[[name]])))
    `attributes<-`(cells, attributes_of_kind(tables[[1]][[name]]))
  })
}

without_column <- function(table, names) {
  new_table(unclass(table)[!names(table) %in% names], nrow(table))
}

worst_first <- function(table, badness) {
  `row.names<-`(table[order(-badness(table)), , drop = FALSE], NULL)
}

# `[` drops attributes, such as a variable's label, that users expect to keep.
take_cells <- function(x, rows) {
  `attributes<-`(unclass(x)[rows], attributes_of_kind(x))
}

check_columns <- function(table, labels) {
  Map(check_plain_column, table, labels)
  for (j in which(vapply(table, is.double, NA))) {
    if (!inherits(table[[j]], "integer64")) {
      check_finite(c(unclass(table[[j]]), 0), labels[j])
    }
  }
}

is_lazy <- function(x) {
  inherits(x, c("tbl_lazy", "ArrowTabular", "Dataset", "arrow_dplyr_query"))
}

is_any_table <- function(x) is.data.frame(x) || is_lazy(x)

collect_table <- function(table) {
  if (!is_lazy(table)) {
    return(table)
  }
  check_installed("dplyr", "to read a lazy table")
  in_container(as_table(dplyr::collect(table), "data"), "tbl_df")
}
