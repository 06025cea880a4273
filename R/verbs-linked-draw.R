# Drawing a database, parents before children.

# `count` rows of the top table, for each row of `given` if there is one, and
# the other roots in proportion. `num_trees` cuts the top table's model.
draw_database <- function(
  model,
  count,
  run,
  given = NULL,
  where = NULL,
  num_trees = NULL
) {
  drawn <- model$schema
  top <- top_table(drawn)
  share <- count * (nrow(given) %||% 1) / drawn$sizes[[top]]
  state <- list(values = list(), contexts = list())
  for (name in names(drawn$tables)) {
    part <- model$parts[[name]]
    owner <- owner_link(drawn, name)
    if (name %in% drawn$public) {
      state$values[[name]] <- part$values
      next
    }
    if (!is.null(owner)) {
      rows <- draw_child(part, state, drawn, name, run)
      drawn$links[[owner]]$at <- rows$at
      state$contexts[[name]] <- rows$context
      values <- rows$values
    } else if (name == top) {
      values <- draw_root(part$root, count, run, given, where, num_trees)
    } else {
      values <- draw_root(part$root, ceiling(share * drawn$sizes[[name]]), run)
    }
    drawn$tables[[name]] <- values
    is_matched <- rep(TRUE, nrow(values))
    for (match in part$matches) {
      matched <- match_link(match, drawn, state$values, values)
      drawn$links[[match$link]]$at <- matched$at
      is_matched <- is_matched & matched$is_matched
    }
    # A row that finds no parent is left out, before it has children.
    rows <- which(is_matched)
    drawn$tables[[name]] <- state$values[[name]] <- take_rows(values, rows)
    if (!is.null(owner)) {
      state$contexts[[name]] <- take_rows(state$contexts[[name]], rows)
    }
    for (i in c(owner, other_links(drawn, name))) {
      drawn$links[[i]]$at <- drawn$links[[i]]$at[rows]
    }
  }
  with_keys(with_totals(drawn, model$parts), model$schema)
}

draw_root <- function(
  root,
  count,
  run,
  given = NULL,
  where = NULL,
  num_trees = NULL
) {
  if (is.null(root)) {
    return(new_table(list(), count))
  }
  model <- open_model(root, num_trees)
  query <- conditioned_query(
    model,
    run,
    given %||% new_table(list(), 1),
    read_where(model, where),
    "unknown"
  )
  draw_rows(model, run, query, count)
}

# A unit whose first row cannot meet the rules is tried this often.
max_unit_attempts <- 4

draw_child <- function(part, state, drawn, name, run) {
  link <- drawn$links[[owner_link(drawn, name)]]
  counts <- state$values[[link$parent]][[hidden_name(link, "count")]]
  num_loose <- round(part$loose_share * length(counts))
  parents <- c(seq_along(counts), rep(NA, num_loose))
  counts <- c(counts, rep(1L, num_loose))
  context <- context_of_rows(state, drawn, name, parents)
  rows <- draw_chain(part$chain, context, counts, run)
  for (attempt in seq_len(max_unit_attempts)) {
    again <- draw_chain(
      part$chain,
      context,
      replace(counts, rows$parent, 0),
      run
    )
    sorted <- order(c(rows$parent, again$parent))
    rows <- list(
      points = rbind(rows$points, again$points)[sorted, , drop = FALSE],
      parent = c(rows$parent, again$parent)[sorted]
    )
  }
  if (length(rows$parent) < (1 - max_lost_rows) * sum(counts)) {
    caution(
      "Drew ",
      counted(length(rows$parent), "row"),
      " of ",
      ticked(name),
      " for ",
      counted(sum(counts)),
      ", as the others could not meet its rules."
    )
  }
  values <- new_table(child_cells(part, rows$points), length(rows$parent))
  times <- unname(lapply(values[drawn$time[[name]]], xtfrm))
  list(
    values = take_rows(values, do.call(order, c(list(rows$parent), times))),
    at = parents[rows$parent],
    context = take_rows(context, rows$parent)
  )
}

# A loss of rows that is worth a warning.
max_lost_rows <- 0.05

child_cells <- function(part, points) {
  cells <- as_chain_cells(part$chain$columns, points)
  if (!is.null(part$steps)) {
    lead <- part$chain$time
    cells[lead] <- take_rows(
      list(part$steps),
      pmin(cells[[lead]], length(part$steps))
    )
  }
  cells
}

match_link <- function(match, drawn, parents, values) {
  link <- drawn$links[[match$link]]
  offered <- offered_columns(link, parents)
  wanted <- values[hidden_name(link, paste("wants", seq_along(offered)))]
  is_linked <- !is.na(wanted[[ncol(wanted)]])
  coordinates <- match_coordinates(wanted, offered)
  group_of <- function(name, size) {
    if (is.null(match$within)) {
      rep(1L, size)
    } else {
      lineage(drawn, name, seq_len(size))[[match$within]]
    }
  }
  partner <- if (!is.null(match$partner)) drawn$links[[match$partner]]$at
  groups <- group_of(link$parent, nrow(offered))
  at <- match_parents(
    list(
      wanted = coordinates$wanted,
      group = replace(group_of(link$child, nrow(values)), !is_linked, NA),
      owner = if (match$is_unique) partner else rep(NA, nrow(values)),
      banned = if (match$is_distinct) partner else rep(NA, nrow(values))
    ),
    list(
      offered = coordinates$offered,
      group = replace(groups, is.na(groups), max(groups, 0, na.rm = TRUE) + 1),
      capacity = offered[[ncol(offered)]],
      # A public table's counts are those of the real rows, however many are
      # drawn.
      least_scale = 1 * !link$parent %in% drawn$public
    )
  )
  if (match$is_single) {
    at[duplicated(at)] <- NA
  }
  list(at = at, is_matched = !is.na(at) | !is_linked)
}

# Children first, as a total may itself be totalled.
with_totals <- function(drawn, parts) {
  for (name in rev(names(parts))) {
    for (column in names(parts[[name]]$totals)) {
      total <- parts[[name]]$totals[[column]]
      link <- drawn$links[[total$link]]
      x <- drawn$tables[[name]][[column]]
      sums <- totals_of(
        drawn$tables[[link$child]],
        total$source,
        link$at,
        length(x)
      )
      known <- which(!is.na(x))
      drawn$tables[[name]][[column]] <- replace_cells(
        x,
        known,
        as.vector(sums[known], typeof(x))
      )
    }
  }
  drawn
}
