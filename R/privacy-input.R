# Reading a table for a private fit. No check here depends on its rows.

read_private_table <- function(formula, data, privacy, structure) {
  table <- as_table(collect_table(data), "data")
  if (length(structure$id) > 1) {
    fail_argument(
      "With `privacy`, `id` is the one column of the unit to protect."
    )
  }
  check_named_columns(table, "data")
  check_unique_names(names(table), names(table), "data")
  check_column_names(structure$id, table, "id")
  check_column_names(structure$time, table, "time")
  check_column_names(names(privacy$domain), table, "domain")
  if (is.null(structure$id) && !is.null(structure$time %||% privacy$max_rows)) {
    fail_argument("`time` and `max_rows` are of a unit's rows, and need `id`.")
  }
  chosen <- choose_columns(formula, names(table), rlang::quo(NULL))
  table <- table[names(table) %in% c(chosen$columns, unlist(structure))]
  if (
    !ncol(without_column(table, structure$id)) %in% seq_len(max_private_columns)
  ) {
    fail_limit("`privacy` takes from 1 to ", max_private_columns, " columns.")
  }
  Map(check_plain_column, lapply(table, without_cells), names(table))
  Map(
    check_domain,
    privacy$domain,
    table[names(privacy$domain)],
    names(privacy$domain)
  )
  table[] <- Map(in_public_form, table, privacy$domain[names(table)])
  if (!is.null(structure$id)) {
    table <- take_rows(table, which(is_known(table[[structure$id]])))
  }
  list(table = table, target = chosen$target)
}

# A column's type and shape, with nothing of its rows.
without_cells <- function(x) {
  if (prod(dim(x)[-1]) == 1) take_cells(x, integer()) else matrix(0, 1, 2)
}

# R chooses a duration's units, and marks a text's encoding, by the values.
in_public_form <- function(x, domain) {
  if (inherits(x, "difftime")) {
    units(x) <- if (is.null(domain)) "secs" else units(domain)
  }
  if (is.character(x)) as_utf8(x) else x
}

max_private_columns <- 500

check_domain <- function(domain, x, name) {
  known <- domain[!is.na(domain)]
  times_of <- function(x) intersect(time_classes, class(x))
  is_sound <- is.atomic(domain) &&
    length(known) %in% seq_len(limits$levels) &&
    if (is.logical(x)) {
      !anyNA(as.logical(known))
    } else {
      is_text(x) ||
        !is_text(known) &&
          all(is.finite(known)) &&
          identical(times_of(x), times_of(known))
    }
  if (!is_sound) {
    fail_argument(
      "The `domain` of ",
      ticked(name),
      " must be its levels, or finite bounds of its own type, not ",
      describe(domain),
      "."
    )
  }
}
