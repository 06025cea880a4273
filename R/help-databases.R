#' From a database to a database
#'
#' `nrg_syn(con, into = other)` reads the tables and keys of a DBI connection,
#' and writes a synthetic copy with the same types and keys. [nrgboost()] reads
#' the same inputs, and [simulate()][simulate.nrgboost] takes `into` too.
#' [nrgboost-linked] describes the model.
#'
#' # Reading
#'
#' `data` may be a connection, a dm, or lazy tables of dbplyr or Arrow, alone or
#' in a named list with `links`. Primary, unique and foreign keys are read from
#' SQLite, DuckDB, PostgreSQL, and any engine with the standard information
#' schema. Views are left out, and binary columns come back empty.
#'
#' If a table has over `getOption("nrgboost.max_fitted_rows", 2e5)` rows, about
#' that many are fitted. They are those of a sample of whole units, which the
#' engine filters. The engine samples a table with no key by itself, and `seed`
#' does not fix that sample.
#'
#' # Made-up values
#'
#' Identifiers and free text are not modelled, but replaced. They are text
#' columns that are all but unique; and under `min_count`, those whose values
#' are mostly too rare to keep, and those named as a person's name, address,
#' phone or e-mail address. `fake` names the columns instead.
#'
#' A made-up value has the runs of letters and digits, their lengths and the
#' fixed parts that at least five people's values have. It equals no real value,
#' and is unique if those are. A format with no values left grows by a
#' character. E-mail addresses are at the reserved `example` domains.
#'
#' # Writing
#'
#' `into` is a connection, or a folder that gets a folder of Parquet files for
#' each table. No table is ever overwritten, and a failure or an interrupt
#' leaves nothing behind. Rows are drawn in chunks of about
#' `getOption("nrgboost.chunk_rows", 5e5)`, on the [future::plan()] if `future =
#' TRUE`, with the same result on any plan. The tables come back lazy.
#'
#' Types are copied between engines of one kind. `NOT NULL`, checks, indexes and
#' triggers are not. In DuckDB, a link from a table to itself holds, but cannot
#' be declared.
#'
#' @family synthetic data
#' @examplesIf rlang::is_installed(c("RSQLite", "dbplyr"))
#' real <- DBI::dbConnect(RSQLite::SQLite())
#' DBI::dbWriteTable(real, "flowers", iris)
#' copy <- DBI::dbConnect(RSQLite::SQLite())
#' nrg_syn(real, into = copy, num_trees = 5)
#' head(DBI::dbReadTable(copy, "flowers"))
#' DBI::dbDisconnect(real)
#' DBI::dbDisconnect(copy)
#' @name nrgboost-databases
NULL
