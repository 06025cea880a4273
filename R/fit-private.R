# A whole private fit, from a table to a model.

# A model of the present format, but for its seal.
fit_privately <- function(formula, data, privacy, structure, rules, run) {
  privacy <- do.call(nrg_privacy, unclass(privacy))
  read <- read_private_table(formula, data, privacy, structure)
  blanks <- lapply(read$table, blank_of)
  own <- blanks[setdiff(names(blanks), structure$id)]
  unlisted <- setdiff(names(Filter(is_text, own)), names(privacy$domain))
  curator <- new_curator(read$table, privacy, length(unlisted))
  schema <- one_table(new_table(blanks, 0), container_of(data))
  reach <- 1
  if (!is.null(structure$id)) {
    flat <- c(structure[c("id", "time")], list(names = names(blanks)))
    units <- buy_sizes(curator, flat)
    reach <- privacy$max_rows %||% units$most
    flat$constant <- buy_constant(curator, flat, setdiff(names(own), flat$time))
    widen_vault(curator$vault, flat, reach)
    flat$homes <- rep("units", length(flat$constant))
    flat$container <- container_of(data)
    schema <- as_database(new_table(blanks, 0), flat)
  }
  columns <- private_columns(curator, own, privacy$domain, reach)
  joint <- private_joint(
    curator,
    columns,
    privacy,
    flat_of(schema),
    rules,
    reach,
    run
  )
  joint$target <- read$target
  schema <- schema_of(schema)
  schema$sizes[] <- c(
    if (!is.null(structure$id)) units$num_units,
    joint$num_rows
  )
  kind <- if (is.null(structure$id)) "energy" else "units"
  list(
    format = model_format,
    schema = schema,
    steps = list(new_step(
      kind = kind,
      table = top_table(schema),
      model = with_fields(joint, energy_fields)
    )),
    seed = draw_seed(),
    privacy = describe_privacy(privacy, curator, joint, structure$id, reach)
  )
}

private_joint <- function(curator, columns, privacy, flat, rules, reach, run) {
  domain <- privacy$domain
  if (!is.null(flat)) {
    domain[setdiff(
      c(lag_name(names(columns)), place_names),
      names(columns)
    )] <- TRUE
    columns <- widened_columns(columns, flat, reach)
  }
  rules <- declare_publicly(rules, columns)
  computed <- dependents_of(Filter(
    function(rule) !rule$in_grid,
    of_kind(rules, "computed")
  ))
  inside <- columns[setdiff(names(columns), computed)]
  inside <- with_one_way_counts(curator, inside, domain, reach)
  model <- independent_model(inside, noisy_num_rows(inside))
  model <- with_private_terms(model, curator, reach, run)
  chosen <- read_settings(NULL, NULL, NULL, 0, "state", nrg_control())
  model$settings <- complete_settings(chosen, model$num_rows, length(inside))
  nodes <- vapply(model$trees, function(tree) length(tree$variable), 1L)
  model$settings$max_leaves <- (max(nodes, 3) + 1) / 2
  c(
    model,
    list(
      rules = rules,
      computed = columns[computed],
      column_names = names(columns),
      history = numeric(length(model$trees))
    )
  )
}
