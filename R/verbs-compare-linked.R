# nrg_compare() for units and linked tables.

compare_databases <- function(given, structure, rules, keys, run) {
  if (is_linked_data(given$real)) {
    real <- read_database(
      given$real,
      structure$links,
      structure$time,
      structure$public,
      "real"
    )
    links <- lapply(real$links, `[`, c("child", "columns", "parent", "keys"))
    read <- function(data, arg) {
      tables <- if (inherits(data, "dm")) {
        lapply(dm::dm_get_tables(data), collected)
      } else {
        data
      }
      check_table_names(tables, arg)
      for (name in setdiff(names(real$tables), names(tables))) {
        fail_table("`", arg, "` has no table ", ticked(name), ".")
      }
      real$tables <- Map(
        as_table,
        tables[names(real$tables)],
        names(real$tables)
      )
      `[[<-`(real, "links", lapply(links, join_link, real$tables, TRUE))
    }
    real$fresh <- lapply(
      stats::setNames(nm = names(real$tables)),
      key_columns,
      database = real
    )
  } else {
    flat <- learn_flat(
      as_table(given$real, "real"),
      structure$id,
      structure$time,
      "unknown",
      "data.frame"
    )
    read <- function(data, arg) {
      table <- as_table(data, arg)
      check_has_columns(table, flat$names, arg)
      c(
        as_database(table, flat, arg),
        list(fresh = list(units = flat$id, rows = character()))
      )
    }
  }
  databases <- Map(read, given, names(given))
  shown <- if (is.null(databases$real$flat)) {
    lapply(databases, counted_table, top_table(databases$real))
  } else {
    lapply(given, function(table) {
      without_column(as_table(table, "real"), structure$id)
    })
  }
  rules <- if (is.null(databases$real$flat)) {
    rules[[top_table(databases$real)]]
  } else {
    rules
  }
  report <- compare_tables(
    shown$real,
    shown$synthetic,
    shown$holdout,
    rules,
    keys,
    run
  )
  linked <- linked_report(databases, run)
  report[names(linked)] <- linked
  report$unit_auc <- linked$auc
  if (!is.null(databases$real$flat)) {
    report$varying <- names(Filter(
      function(x) {
        unit <- databases$synthetic$links[[1]]$at
        anyDuplicated(unit[is_known(x)]) && !has_one_value_within(x, unit)
      },
      shown$synthetic[databases$real$flat$constant]
    ))
  }
  report
}

# Distances between rows take them as independent, so units go by other
# measures.
linked_flags <- function(report) {
  c(
    character(),
    fidelity = auc_flag(report) %||% faults_flag(report$faults),
    fidelity = units_flag(report),
    rules = if (length(report$varying) > 0) {
      paste0(
        ticked(report$varying),
        " should be constant within a unit, and is not."
      )
    },
    rules = rules_flag(`[[<-`(
      report,
      "rules",
      report$rules[report$rules$origin == "declared", ]
    )),
    copying = copying_flag(report),
    disclosure = if (!is.null(report$attributes)) disclosure_flag(report)
  )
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
