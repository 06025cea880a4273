# What several fits of the same rows share, as those of a release do.

# The `schema`, the `database` as it is modelled, and for each joint model its
# training rows and the rules that they obey. A part of the rows takes the rules
# that were found in the `whole`.
prepare_database <- function(database, plan, whole = NULL) {
  schema <- schema_of(database)
  database <- as_modelled(database, plan$rules, plan$min_count)
  roots <- Filter(
    function(name) {
      is.null(owner_link(database, name)) && ncol(database$tables[[name]]) > 0
    },
    private_tables(database)
  )
  database$trainings <- lapply(stats::setNames(nm = roots), function(name) {
    training <- protected_training(database, name, plan)
    like <- whole$database$trainings[[name]]
    training$obeyed <- if (
      identical(names(like$table), names(training$table))
    ) {
      like$obeyed
    } else {
      protect_rules(rules_of(training, database$rules[[name]]), training)
    }
    training
  })
  list(schema = schema, database = database)
}

protected_training <- function(database, name, plan) {
  training <- root_training(database, name, plan$weight_type)
  is_short <- plan$min_count > 1 &&
    sum(counts_of(training)) < 2 * plan$min_count
  if (is_short && (is_one_table(database) || !is.null(flat_of(database)))) {
    fail_argument(
      "`min_count` must be at most half the number of ",
      if (is.null(flat_of(database))) "rows." else "units."
    )
  }
  training$uncomputed <- database$guides[[name]]
  training$name <- name
  protect_categories(training, plan$min_count)
}
