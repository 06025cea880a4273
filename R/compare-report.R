# The data frames of nrg_compare(), as views of its statistics.

# Completes a report, in which a row of one table or a whole unit is the person.
with_measures <- function(report, databases, tables, run) {
  shown <- lapply(databases, shown_table_of)
  statistics <- table_statistics(shown$real, shown$synthetic, run)
  report <- c(report, table_views(statistics))
  report$faults <- faults_among(statistics, ncol(shown$real))
  if (!is_one_table(databases$real)) {
    statistics <- linked_statistics(databases, run)
    tables <- unit_tables(databases)
    report <- c(report, link_views(statistics))
    report$tables <- table_aucs(databases, run)
    report$faults <- rbind(
      rule_faults(report$rules),
      faults_among(statistics, 1)
    )
    if (!is.null(flat_of(databases$real))) {
      report$varying <- varying_columns(databases$synthetic)
    }
  }
  report <- c(report, copying_report(tables, run))
  report$auc <- statistics$drawn[statistics$kind == "auc"]
  report$num_rows <- vapply(tables, nrow, 1L)
  `[[<-`(report, "flags", comparison_flags(report, statistics))
}

table_views <- function(statistics) {
  known <- statistics[is.finite(statistics$drawn + statistics$error), ]
  worst <- function(kind) {
    worst_first(known[known$kind == kind & !is.na(known$real), ], function(x) {
      x$errors
    })
  }
  distances <- known[known$kind == "distance", ]
  is_pair <- distances$first != distances$second
  distance <- c(distance = "drawn", noise = "error")
  values <- c(real = "real", synthetic = "drawn", noise = "sample_error")
  pair <- c(first = "first", second = "second")
  list(
    columns = view_statistics(
      distances[!is_pair, ],
      column = "first",
      distance
    ),
    pairs = view_statistics(distances[is_pair, ], pair, distance),
    correlations = view_statistics(worst("correlation"), pair, values),
    strength = statistics$drawn[statistics$kind == "strength"],
    groups = view_statistics(
      worst("group"),
      c(column = "first", level = "second", measure = "label"),
      values
    )
  )
}

link_views <- function(statistics) {
  of <- function(kind) statistics[statistics$kind == kind, ]
  links <- view_statistics(
    of("cardinality"),
    link = "first",
    cardinality = "drawn"
  )
  list(
    units = view_statistics(
      of("unit"),
      c(table = "second", column = "first", measure = "label"),
      c(real = "real", synthetic = "drawn")
    ),
    links = with_columns(links, list(orphans = of("orphans")$drawn))
  )
}
