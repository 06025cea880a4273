# The summary of a model of units or of linked tables.

summarise_database <- function(model) {
  schema <- model$schema
  names <- names(schema$tables)
  side <- function(table, columns) {
    vapply(
      schema$links,
      function(link) {
        paste(in_table(link[[table]], link[[columns]]), collapse = " + ")
      },
      ""
    )
  }
  each_table <- function(describe) {
    vapply(names, describe, "", USE.NAMES = FALSE)
  }
  rules <- lapply(model$steps, function(step) {
    rules <- rule_table(rules_of_step(step), schema$sizes[[step$table]])
    cbind(table = rep(step$table, nrow(rules)), rules)
  })
  structure(
    list(
      tables = data.frame(
        table = names,
        rows = unname(schema$sizes),
        public = names %in% schema$public,
        time = each_table(function(name) schema$time[[name]] %||% ""),
        columns = each_table(function(x) listed(value_columns(schema, x), 8))
      ),
      links = data.frame(
        child = side("child", "columns"),
        parent = side("parent", "keys")
      ),
      rules = do.call(rbind, rules),
      privacy = model$privacy
    ),
    class = "summary.nrg_linked"
  )
}

schema_lines <- function(x) {
  tables <- x$tables
  notes <- paste0(
    ifelse(tables$public, ", public", ""),
    ifelse(nzchar(tables$time), paste(", by", tables$time), "")
  )
  c(
    "NRGBoost model of linked rows",
    strwrap(
      sprintf(
        "%s (%s%s): %s",
        tables$table,
        counted(tables$rows),
        notes,
        tables$columns
      ),
      indent = 2,
      exdent = 4
    ),
    paste0("  ", x$links$child, " -> ", x$links$parent),
    privacy_lines(x$privacy)
  )
}

#' @export
print.summary.nrg_linked <- function(x, ...) {
  rules <- sprintf(
    "  %s: %s",
    x$rules$table,
    cli::ansi_strtrim(x$rules$rule, 100)
  )
  writeLines(c(schema_lines(x), if (length(rules) > 0) c("Rules", rules)))
  print_ledger(x$privacy$ledger)
  invisible(x)
}
