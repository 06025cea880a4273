# Models of units and of linked tables that were saved in format 3.
#
# Those have `parts` by table: a public one's `values`, a `root` model, or a
# `chain` of recipes; and `matches` and `totals`. A chain's learners know their
# inputs by position, so each is given here as the code of its context.

database_from_format_3 <- function(model) {
  schema <- model$schema
  database <- with_values_only(schema)
  database$offered <- lapply(model$parts, function(part) {
    c(names(part$values), part$root$column_names, names(part$chain$columns))
  })
  steps <- lapply(names(model$parts), function(name) {
    part <- model$parts[[name]]
    first <- if (name %in% schema$public) {
      hidden <- without_column(part$values, names(schema$tables[[name]]))
      list(kind = "public", columns = as.list(hidden))
    } else if (is.null(part$chain)) {
      list(
        kind = "energy",
        model = if (!is.null(part$root)) with_fields(part$root, energy_fields)
      )
    } else {
      children_from_format_3(part, database, name)
    }
    c(
      list(c(first, table = name)),
      lapply(part$matches, match_from_format_3, model)
    )
  })
  totals <- lapply(rev(names(model$parts)), function(name) {
    totals <- model$parts[[name]]$totals
    unname(Map(total_from_format_3, totals, names(totals), name, list(schema)))
  })
  list(
    schema = schema,
    steps = unlist(c(steps, totals), recursive = FALSE),
    seed = model$seed,
    faults = model$faults,
    log_lik = if (!is.null(model$log_lik)) {
      c(
        list(estimate = c(model$log_lik), log_z_se = 0),
        attributes(model$log_lik)[c("se", "nobs")]
      )
    },
    changes = model$changes
  )
}

# A row wants its parent's first six columns, and its count.
match_from_format_3 <- function(match, model) {
  link <- model$schema$links[[match$link]]
  part <- model$parts[[link$parent]]
  wants <- c(
    model$parts[[link$child]]$root$column_names,
    names(model$parts[[link$child]]$chain$columns)
  )
  count <- sum(startsWith(wants, sub(".$", "", hidden_name(link, "wants "))))
  own <- intersect(
    value_columns(model$schema, link$parent),
    c(names(part$values), part$root$column_names, names(part$chain$columns))
  )
  wanted <- c(utils::head(own, count - 1), hidden_name(link, "count"))
  names(wanted) <- hidden_name(link, paste("wants", seq_along(wanted)))
  c(match, list(kind = "match", table = link$child, wanted = wanted))
}

total_from_format_3 <- function(total, column, name, schema) {
  code <- if (is.null(total$source)) 1 else as.symbol(total$source)
  source <- summary_source(total$link, "sum", code)
  label <- hidden_name(schema$links[[total$link]], "summary")
  rule <- new_computed(column, as.symbol(label), label)
  rule$shown <- call("==", as.symbol(column), source_code(source, schema))
  late_step(name, rule, stats::setNames(list(source), label), schema)
}

children_from_format_3 <- function(part, database, name) {
  i <- owner_link(database, name)
  sources <- named_apart(
    owner_sources(database, name, Inf),
    database$names[[name]]
  )
  walk <- if (length(part$chain$columns) > 0) {
    walk_from_format_3(with_rank_named(part$chain, part$steps), part$steps)
  }
  list(
    kind = "children",
    link = i,
    loose_share = part$loose_share,
    sources = sources[walk$given],
    walk = walk
  )
}

# A category that leads the rows is drawn as its place among `values`, under its
# own name. Here that gets a name of its own.
with_rank_named <- function(chain, values) {
  if (is.null(values)) {
    return(chain)
  }
  name <- chain$time
  chain$rank <- rank_rule(
    name,
    plain_values(values),
    c(chain$columns, chain$context)
  )
  rank <- chain$rank$inputs
  renamed <- function(names) replace(names, names == name, rank)
  names(chain$columns) <- renamed(names(chain$columns))
  chain$columns[[rank]]$name <- rank
  chain[c("time", "stepping", "unique")] <- lapply(
    chain[c("time", "stepping", "unique")],
    renamed
  )
  for (kind in c("formulas", "conditions")) {
    chain[[kind]] <- lapply(chain[[kind]], function(rule) {
      for (field in intersect(c("expr", "formula"), names(rule))) {
        rule[[field]] <- substituted(
          rule[[field]],
          stats::setNames(list(as.symbol(rank)), name)
        )
      }
      fields <- intersect(c("columns", "inputs", "sources"), names(rule))
      replace(rule, fields, lapply(rule[fields], renamed))
    })
  }
  chain
}

walk_from_format_3 <- function(chain, values) {
  columns <- c(chain$columns, chain$context)
  rank <- chain$rank
  context <- new_context(c(names(columns), rank$dependent))
  labels <- if (length(chain$recipes) > 1) c("first", "later") else "all"
  steps <- unlist(
    recursive = FALSE,
    lapply(seq_along(labels), function(k) {
      steps <- recipes_from_format_3(chain, chain$recipes[[k]], k > 1, context)
      if (!is.null(rank)) {
        step <- list(kind = "formula", name = rank$dependent, rule = rank)
        steps <- append(
          steps,
          list(step),
          match(rank$inputs, names(chain$columns))
        )
      }
      lapply(steps, c, rows = labels[k])
    })
  )
  if (!is.null(rank)) {
    ones <- weigh_rows(list(weights = rep(1e3, length(values))))
    columns[[rank$dependent]] <- learn_column(values, rank$dependent, ones, 2)
  }
  floors <- lapply(which(chain$floors > -Inf), function(j) {
    in_last_row(bquote(any(
      .(points_code(names(chain$columns)[j])) >= .(chain$floors[j])
    )))
  })
  unique <- if (length(chain$unique) > 0) unique_code(chain$unique, chain$time)
  rules <- c(
    if (!is.null(rank)) list(rank),
    unname(chain$formulas),
    chain$conditions,
    lapply(c(floors, unique), context_condition, context)
  )
  without_unused_context(list(
    steps = steps,
    rules = rules,
    codes = context$codes,
    columns = columns,
    sorted = chain$stepping,
    sizes = chain$sizes
  ))
}

recipes_from_format_3 <- function(chain, recipes, is_later, context) {
  horizon <- chain$horizon
  if (!is.null(horizon$context)) {
    horizon$end <- points_code(names(chain$context)[horizon$context])
  }
  inputs <- c(
    lapply(names(chain$context), score_code),
    quote(log1p(rows_left())),
    if (is_later) format_3_history_codes(chain$columns, chain$time, horizon)
  )
  steps <- list()
  for (j in seq_along(recipes)) {
    column <- chain$columns[[j]]
    steps[[j]] <- if (is.null(recipes[[j]]$kinds)) {
      rule <- chain$formulas[[column$name]] %||%
        lookup_from_format_3(recipes[[j]], column, chain, context)
      list(kind = "formula", name = column$name, rule = rule)
    } else {
      codes <- c(if (is_later) format_3_restless_codes(column), inputs)
      learner_from_format_3(
        recipes[[j]],
        column,
        chain,
        vapply(codes, context_name, "", context),
        context
      )
    }
    inputs <- c(inputs, format_3_cell_codes(column, is_later))
  }
  steps
}

lookup_from_format_3 <- function(lookup, column, chain, context) {
  key <- context_name(points_code(names(chain$columns)[lookup$key]), context)
  values <- if (column$kind == "category") {
    plain_values(values_at(column, lookup$values))
  } else {
    lookup$values + as.double(column$offset %||% 0)
  }
  new_computed(
    column$name,
    lookup_formula(list(as.symbol(key)), list(lookup$keys), values),
    key
  )
}

# Its second kind is always the last value, which an atom outranks. The density
# of its last kind is divided by the column's step once more.
learner_from_format_3 <- function(recipe, column, chain, inputs, context) {
  last <- last_code(points_code(column$name))
  step <- list(kind = "learner", name = column$name, atoms = recipe$atoms)
  if (2 %in% recipe$kinds) {
    step$repeats <- context_name(
      bquote(replace(.(last), .(last) %in% .(recipe$atoms), Inf)),
      context
    )
  }
  step$kinds <- recipe$kinds - (recipe$kinds > 2 & is.null(step$repeats))
  if (!is.null(recipe$base)) {
    words <- strsplit(recipe$base$name, " ")[[1]]
    code <- switch(
      words[1],
      last = last,
      position = quote(row_number()),
      own = points_code(names(chain$columns)[as.integer(words[2])]),
      context = points_code(names(chain$context)[as.integer(words[2])])
    )
    step$base <- list(
      name = context_name(code, context),
      centre = recipe$base$centre
    )
  }
  if (!is.null(recipe$scale)) {
    width <- if (column$kind == "number") position_length(column$lattice) else 1
    step$scale <- c(recipe$scale, step = width)
  }
  for (name in intersect(c("kind_learner", "score_learner"), names(recipe))) {
    step[[name]] <- with_input_names(recipe[[name]], inputs)
  }
  step
}
