# Reading the databases that nrg_compare() is given, and what it says of units.

# `given` has the `real`, `synthetic` and perhaps `holdout` data.
read_compared <- function(given, structure) {
  if (is_linked_data(given$real) || !is.null(structure$links)) {
    real <- read_database(
      given$real,
      structure$links,
      structure$time,
      structure$public,
      "real"
    )
    return(Map(like_database, given, names(given), list(real)))
  }
  tables <- Map(as_table, given, names(given))
  layout <- learn_layout(tables$real, structure, "unknown", "data.frame")
  Map(
    function(table, arg) {
      if (is.null(layout$id)) {
        return(as_database(table, layout, arg))
      }
      check_has_columns(table, layout$names, arg)
      table <- table[layout$names]
      `[[<-`(as_database(table, layout, arg), "given", table)
    },
    tables,
    names(tables)
  )
}

# Other tables with the links of `real`. They may have orphans.
like_database <- function(data, arg, real) {
  tables <- tables_of(data, arg)
  for (name in names(real$tables)) {
    if (is.null(tables[[name]])) {
      fail_table("`", arg, "` has no table ", ticked(name), ".")
    }
    table <- as_table(tables[[name]], name)
    check_has_columns(table, names(real$tables[[name]]), in_table(arg, name))
    real$tables[[name]] <- table[names(real$tables[[name]])]
  }
  links <- lapply(real$links, `[`, c("child", "columns", "parent", "keys"))
  `[[<-`(real, "links", lapply(links, join_link, real$tables, TRUE))
}

# The table that stands for a database, column by column.
shown_table_of <- function(database) {
  if (is.null(flat_of(database))) {
    counted_table(database, top_table(database))
  } else {
    without_column(database$given, flat_of(database)$id)
  }
}

# The columns that are constant within real units, and not within these.
varying_columns <- function(database) {
  unit <- database$links[[1]]$at
  names(Filter(
    function(x) {
      anyDuplicated(unit[is_known(x)]) && !has_one_value_within(x, unit)
    },
    database$given[flat_of(database)$constant]
  ))
}

describe_units <- function(report) {
  units <- report$units[
    report$units$column != "" &
      !is.na(report$units$real + report$units$synthetic),
  ]
  worst <- worst_first(units, function(x) abs(x$real - x$synthetic))
  worst <- worst[!duplicated(worst$measure), ]
  c(
    `Cardinality:` = paste(
      decimals(min(report$links$cardinality), 3),
      "(1 is perfect)"
    ),
    stats::setNames(
      sprintf(
        "%s, %s for %s",
        worst$column,
        decimals(worst$synthetic, 2),
        decimals(worst$real, 2)
      ),
      sprintf("Worst %s:", worst$measure)
    )
  )
}
