# A database: every input is one. A single table is laid out as one, or with
# ids as several (database-layout.R).
#
# A *link* has a `child` table and its `columns`, a `parent` table and its
# `keys`, and for each child row the parent's row, `at`. A table's first link to
# a private table is its *owner*.
#
# A model keeps only the first group of fields, and none of the private rows.
# That is its *schema*.

schema_fields <- list(
  tables = NULL, # parents before children
  links = list(),
  loose = NULL, # links that are made last (database-loose.R)
  implied = NULL, # links that others already keep
  aside = NULL, # tables with no rows
  public = NULL, # the names of the tables that are released as they are
  top = NULL, # the table by whose rows it is counted, if one was chosen
  time = NULL, # for each child, the column that orders its rows
  fresh = NULL, # for each table, the columns that get new values
  integer64 = NULL, # for each table, those that are modelled as doubles
  layout = NULL, # how it was one table, if it was
  containers = NULL, # the class of each linked table
  primary_keys = NULL,
  catalogue = NULL, # what its engine declared (engine-catalogue.R)
  source = NULL, # how it was sampled from that engine (engine-read.R)
  sizes = NULL, # of a schema: the rows that each table had
  keys = NULL # of a schema: how to make new keys (database-keys.R)
)

database_fields <- c(
  schema_fields,
  list(
    # Of its rows:
    weights = NULL, # of the top table
    is_counted = NULL, # whether each of those counts people
    row_numbers = NULL, # among the rows that the user gave
    people = NULL, # data-people.R
    given = NULL, # the one table that it was, to compare
    # Of its columns:
    formats = NULL, # of those that are made up (data-fake.R)
    kept = NULL, # those that a release is drawn around
    unchanged = NULL, # those that it passes through
    names = NULL, # as the user has them
    values = NULL, # those that are no keys
    offered = NULL, # those that children learn from
    guides = NULL, # those that are worked out again from the children
    # For a fit (rule-database.R, fit-hidden-columns.R, fit-prepare.R):
    rules = NULL,
    late = NULL,
    unique = NULL,
    order = NULL,
    matches = NULL,
    min_count = NULL,
    changes = NULL,
    trainings = NULL
  )
)

new_database <- function(...) {
  database <- new_record("nrgboost_database", database_fields, ...)
  stopifnot(vapply(database$tables, is.data.frame, NA))
  database
}

is_one_table <- function(database) {
  !is.null(database$layout) && is.null(database$layout$id)
}

# The layout of a table with one `id`, and otherwise NULL.
flat_of <- function(database) {
  if (length(database$layout$id) == 1) database$layout
}
