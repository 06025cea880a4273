# A child table as its searches and learners take it.
#
# A *child* has its own `cells`, sorted by `parent` and then by the columns
# named in `sorted`, and the cells that it is `given`, of which the `guides` are
# no part of any rule. Each row has its `weights` and `people`. A category that
# sorts the rows is drawn as its rank, by a rule in `ranks`.

# More rows make a search or a learner slower, and its draws little better.
max_child_cells <- 1.5e6
max_child_rows <- c(rules = 20000, learners = 120000)

# `database` is from as_modelled(). `order` names the columns that sort the
# rows.
read_child <- function(database, name, columns, sources, order) {
  link <- database$links[[owner_link(database, name)]]
  table <- database$tables[[name]]
  ranks <- lapply(
    Filter(function(x) is_category(table[[x]]), order),
    function(x) {
      rank_rule(
        x,
        ranked_values(table[[x]], x %in% database$time[[name]]),
        table
      )
    }
  )
  sorted <- order
  for (rule in ranks) {
    table[[rule$inputs]] <- evaluate_rule(rule, rule$parts[[1]], table)
    sorted[sorted == rule$dependent] <- rule$inputs
  }
  database$tables[[name]] <- table
  weights <- weights_under_top(database, name, database$weights)
  rows <- rows_in_order(database, link, sorted)
  rows <- rows[weights[rows] > 0]
  is_walked <- all(order %in% columns)
  list(
    rows = rows,
    keys = link$columns,
    cells = take_rows(table[union(columns, if (is_walked) sorted)], rows),
    given = take_rows(cells_of_sources(sources, database, name), rows),
    guides = names(sources)[are_guides(sources, database)],
    parent = with_lone_rows(link$at)[rows],
    weights = weights[rows],
    people = lapply(people_in(database, name), `[`, rows),
    sorted = if (is_walked) sorted,
    ranks = if (is_walked) ranks
  )
}

# A time's levels in their order, or other values with the commonest first.
ranked_values <- function(x, is_time) {
  values <- plain_values(x)
  firsts <- which(!duplicated(values))
  keys <- if (is_time) xtfrm(x) else -tabulate(match(values, values))
  values[firsts[order(keys[firsts])]]
}

rank_rule <- function(name, values, table) {
  rank <- unused_name(paste(name, "(rank)"), names(table))
  hidden_rule(
    name,
    bquote(.(values)[pmin(.(as.symbol(rank)), .(length(values)))]),
    stats::setNames(list(call("match", as.symbol(name), values)), rank)
  )
}

# Whole parents, spread evenly, with about as many rows as this `use` affords.
thinned_child <- function(child, use) {
  most <- min(max_child_rows[[use]], max_child_cells / ncol(child$cells))
  places <- match(child$parent, unique(child$parent))
  share <- min(most / length(places), 1)
  rows <- which(ceiling(places * share) > ceiling((places - 1) * share))
  child[c("cells", "given")] <- lapply(
    child[c("cells", "given")],
    take_rows,
    rows
  )
  fields <- c("rows", "parent", "weights")
  child[fields] <- lapply(child[fields], `[`, rows)
  child$people <- lapply(child$people, `[`, rows)
  child
}

child_frame <- function(child, codes, columns = NULL) {
  known_frame(c(child$cells, child$given), child$parent, codes, columns)
}

child_training <- function(child, table = child$cells, min_count = 1) {
  list(
    table = table,
    weights = child$weights,
    weight_type = "sampling",
    people = child$people,
    parent = child$parent,
    rows = child$rows,
    min_count = min_count
  )
}

# The column that sorts a parent's rows, if some share a value of it, as the
# tests of one visit do.
shared_time <- function(child) {
  time <- utils::head(child$sorted, 1)
  if (length(time) > 0) {
    if (anyDuplicated(group_rows(c(list(child$parent), child$cells[time])))) {
      time
    }
  }
}

# A series has at least this many rows on average, and this share of all times.
least_series <- c(rows = 3, share = 0.5)

# A parent may have many series over the same times, as a shop has its
# departments' weekly sales. Those are walked one after another, so that a row
# follows its own series' last. Returns the category that names them, or NULL.
find_series <- function(table, parent, time) {
  count <- function(names) max(group_rows(c(list(parent), table[names])))
  if (is.null(time) || count(time) == length(parent)) {
    return(NULL)
  }
  least <- max(
    least_series[["rows"]],
    least_series[["share"]] * length(unique(unclass(table[[time]])))
  )
  Find(
    function(name) {
      count(c(name, time)) == length(parent) &&
        least * count(name) <= length(parent)
    },
    sort(setdiff(names(Filter(is_category, table)), time), method = "radix")
  )
}
