# Models saved in earlier formats, which are brought to the present one.

# The fields under a checksum. Up to format 3, a model of one table is its joint
# model, and a model of several is of another class.
format_2_fields <- c(
  "format",
  "columns",
  "variables",
  "rules",
  "computed",
  "column_names",
  "grid",
  "sharp",
  "pair",
  "triples",
  "trees",
  "uniform_share",
  "starts",
  "log_z",
  "seed",
  "target",
  "container",
  "settings",
  "num_rows",
  "log_lik",
  "history",
  "validation"
)

is_intact <- function(model) {
  if (identical(model[["format"]], 1L)) {
    return(is_intact_format_1(model))
  }
  fields <- if (identical(model[["format"]], 2L)) {
    format_2_fields
  } else if (!identical(model[["format"]], 3L)) {
    model_fields
  } else if (inherits(model, "nrg_linked")) {
    c("format", "schema", "parts", "seed", "changes", "faults", "log_lik")
  } else {
    c(format_2_fields, "faults", "response")
  }
  identical(model[["checksum"]], checksum_of(model, fields))
}

# The one way from any earlier format to the present one.
migrate_model <- function(model) {
  if (!is.null(model[["schema"]])) {
    model$schema <- schema_from_format_4(model$schema)
  }
  as_records(if (model$format < 4) to_format_4(model) else model)
}

# Up to format 4 a table's layout is in one of three fields, by its number of
# ids.
schema_from_format_4 <- function(schema) {
  layout <- schema[["flat"]] %||% schema[["nested"]]
  if (!is.null(layout)) {
    homes <- layout$constant
    homes <- if (is.list(homes)) {
      homes[names(homes) != "rows"]
    } else {
      list(units = homes)
    }
    layout$constant <- as.character(unlist(homes))
    layout$homes <- rep(names(homes), lengths(homes))
  } else if (!is.null(schema[["container"]])) {
    layout <- list(container = schema[["container"]])
  }
  new_database(
    schema[intersect(names(schema_fields), names(schema))],
    layout = layout
  )
}

# Up to format 4 a step, a rule or a column is a bare list, of only the fields
# that it uses. `x` is a model, or any part of one that may hold those.
as_records <- function(x) {
  holders <- list(
    one = c("model", "walk", "rule", "scale", "column"),
    many = c("steps", "rules", "followers", "conditions", "columns", "computed")
  )
  kind <- if (rlang::is_string(x[["kind"]])) x[["kind"]] else ""
  for (name in intersect(unlist(holders), names(Filter(is.list, x)))) {
    if (name %in% holders$one) {
      x[[name]] <- as_records(x[[name]])
    } else if (kind != "public") {
      x[[name]] <- lapply(x[[name]], as_records)
    }
  }
  known <- function(fields) unclass(x)[intersect(names(fields), names(x))]
  if (kind %in% step_kinds) {
    new_step(known(step_fields))
  } else if (kind %in% c("number", "category")) {
    new_column(known(column_fields))
  } else if (nzchar(kind)) {
    # Predictions of format 2 ignore conditions, as they now do a range.
    x$type <- if (isTRUE(x[["binds_draws_only"]])) "range" else x[["type"]]
    do.call(new_rule, known(rule_fields), quote = TRUE)
  } else {
    x
  }
}

to_format_4 <- function(model) {
  if (!is.null(model[["parts"]])) {
    return(database_from_format_3(model))
  }
  energy <- energy_from_earlier(model)
  names <- names(table_columns(energy))
  blank <- new_table(
    lapply(stats::setNames(nm = names), function(x) logical()),
    0
  )
  schema <- schema_of(one_table(blank, model$container))
  schema$sizes[[1]] <- energy$num_rows
  list(
    schema = schema,
    steps = list(list(kind = "energy", table = "data", model = energy)),
    seed = energy$seed,
    faults = energy$faults
  )
}

# Format 1 has no learnt start and no walls. Its only rules are links and
# `skip_rules`. Its trees call a variable a column.
# It holds `log_z`, estimated after each number of trees unless the grid is
# listable, and its `log_lik` has that taken off.

format_1_fields <- c(
  "format",
  "columns",
  "variables",
  "skip_rules",
  "grid",
  "trees",
  "uniform_share",
  "starts",
  "log_z",
  "seed",
  "target",
  "container",
  "settings",
  "num_rows",
  "log_lik",
  "history",
  "validation"
)

# Saving as text moves a number by a few units in its last place.
is_intact_format_1 <- function(model) {
  for (nudge in c(0L, -2L, 2L, -6L, 6L)) {
    if (
      identical(model[["checksum"]], checksum_of(model, format_1_fields, nudge))
    ) {
      return(TRUE)
    }
  }
  FALSE
}

energy_from_earlier <- function(model) {
  if (identical(model$format, 1L)) {
    model$trees <- lapply(
      model$trees,
      `names<-`,
      c("variable", "value", "sets")
    )
    model$grid$walls <- find_walls(model)
    model$rules <- lapply(model$skip_rules, skip_as_condition, model)
    model[c("computed", "column_names", "sharp", "pair", "triples")] <- list(
      NULL
    )
  }
  if (model$format < 3) {
    model$rules <- lapply(model$rules, rule_from_format_2)
  }
  with_fields(model, energy_fields)
}

# Format 2 has no typed conditions, and its predictions ignore conditions. A
# computed column's one possible part is its `difference` from another.
rule_from_format_2 <- function(rule) {
  rule$shown <- rule$expr
  if (rule$kind == "condition") {
    return(c(unclass(with_type(rule)), binds_draws_only = TRUE))
  }
  rule$sources <- setdiff(rule$inputs, rule$difference$name)
  if (!is.null(rule$difference)) {
    rule$parts <- stats::setNames(
      list(rule$difference$formula),
      rule$difference$name
    )
  }
  rule
}

# A skip rule has the `gate` and the `follower` variable, and for the states of
# each, whether the follower is NA.
skip_as_condition <- function(rule, model) {
  members <- function(j) model$columns[model$variables[[j]]$columns]
  bins <- model$variables[[rule$follower]]$bins
  is_follower <- vapply(
    seq_len(ncol(bins)),
    function(k) {
      column <- members(rule$follower)[[k]]
      column$has_na && identical(bins[, k] == column$num_bins, rule$is_blank)
    },
    NA
  )
  name <- names(members(rule$follower))[is_follower][1]
  gates <- Map(
    states_as_code,
    members(rule$gate),
    asplit(model$variables[[rule$gate]]$bins, 2),
    list(rule$skips)
  )
  gates <- Filter(Negate(is.null), gates)
  gate <- if (length(gates) > 0) {
    gates[1]
  } else {
    indicators_as_code(
      members(rule$gate),
      model$variables[[rule$gate]]$bins,
      rule$skips
    )
  }
  expr <- call(
    "if",
    joined("|", gate),
    among(name, NA),
    negated(among(name, NA))
  )
  new_condition(expr, c(name, names(gate)), name)
}

# Code that is TRUE in the `marked` states, or NULL if this column cannot tell
# them.
states_as_code <- function(column, bins, marked) {
  if (any(bins[marked] %in% bins[!marked])) {
    return(NULL)
  }
  if (column$kind == "category") {
    return(among(
      column$name,
      plain_values(decode_column(column, unique(bins[marked]), 0.5))
    ))
  }
  edges <- from_position(
    column$lattice,
    column$edges[-c(1, length(column$edges))]
  ) +
    as.double(column$offset %||% 0)
  bin <- call(
    "+",
    call("findInterval", call("as.numeric", as.symbol(column$name)), edges),
    1
  )
  call("%in%", bin, replace(bins, bins > column$num_values, NA)[marked])
}

# Of a one-hot group, the columns that are on in some marked state.
indicators_as_code <- function(columns, bins, marked) {
  codes <- lapply(seq_along(columns), function(k) {
    states_as_code(columns[[k]], bins[, k], bins[, k] == 2)
  })
  has_baseline <- any(marked & rowSums(bins == 2) == 0)
  is_used <- colSums(bins[marked != has_baseline, , drop = FALSE] == 2) > 0
  code <- joined("|", codes[is_used])
  stats::setNames(
    rep(list(if (has_baseline) negated(code) else code), sum(is_used)),
    names(columns)[is_used]
  )
}
