# The rules of a child table: the searches of any table, run on its rows in
# their context.

# The `rules`, whose context is added to `context`; the rows that `min_count`
# `left_out`, and its `changes`.
child_rules <- function(child, rules, context, min_count = 1) {
  written <- as_rules(rules)
  whole <- child
  child <- thinned_child(child, "rules")
  offers <- if (written$detect) context_for_rules(child)
  declared <- rewrite_rules(written$rules, child, context)
  training <- training_in_context(child, offers, declared$row, context)
  first <- whole$unique %||% if (written$detect) find_unique(whole)
  sets <- c(list(first), if (written$detect) find_lone_unique(whole, first))
  unique <- unlist(sets)
  is_named <- vapply(child$cells[unique], is_category, NA)
  keys <- c(unique[is_named], if (written$detect) lasting_keys(child))
  training$uncomputed <- c(child$uncomputed, keys)
  training$walk$keys <- keys
  training <- protect_categories(training, min_count)
  written$rules <- declared$row
  rules <- rules_of(training, written)
  rules <- Filter(
    function(rule) rule$kind != "constant",
    protect_rules(rules, training)
  )
  steering <- Filter(length, lapply(declared$whole, `[[`, "steering"))
  found <- c(
    lapply(sets, unique_rule, child, context),
    if (written$detect) reached_rules(training, context)
  )
  is_new <- function(rule) {
    length(rule) > 0 && !list(rule$expr) %in% lapply(declared$row, `[[`, "expr")
  }
  frame <- child_frame(whole, context$codes)
  list(
    rules = c(
      child$ranks,
      lapply(lapply(rules, shown_in_full, context), shown_as_written, declared),
      lapply(
        order_codes(child$sorted),
        context_condition,
        context,
        type = "key"
      ),
      lapply(steering, context_condition, context),
      lapply(c(Filter(is_new, found), declared$whole), function(rule) {
        with_exceptions(rule, cells_for_rule(rule, frame))
      })
    ),
    left_out = setdiff(child$rows, training$rows),
    changes = describe_changes(training)
  )
}

# The searches take `walk` to know their context by:
#   made      the names of the columns that are made of other rows
#   in_full   their code
#   searched  those that each search uses
#   about     the table's own columns behind each
#   derived   rules for those that also need cells of the row itself
#   roles     of those that say something of the row itself
#   given     the names of the columns of other tables
#   keys      the columns that say what a row is, and so are never computed
#   sorted, gaps  the columns that sort the rows, and the usual days apart
training_in_context <- function(child, offers, declared, context) {
  offered <- vapply(offers, function(x) context_name(x$code, context), "")
  named <- unlist(lapply(declared, function(rule) all.vars(rule$expr)))
  made <- union(offered, intersect(named, names(context$codes)))
  given <- setdiff(names(child$given), setdiff(child$guides, named))
  own <- names(child$cells)
  cells <- with_context(child_frame(child, context$codes), made)$cells
  made <- made[!duplicated(cells[made]) | made %in% named]
  table <- new_table(cells[c(own, given, made)], length(child$parent))
  behind <- function(name) intersect(columns_behind(context$codes, name), own)
  roles <- stats::setNames(vapply(offers, `[[`, "", "role"), offered)
  by_name <- stats::setNames(nm = made)
  needs <- Filter(length, lapply(by_name, behind))
  ranked <- dependents_of(child$ranks)
  needs[ranked] <- lapply(child$ranks, `[[`, "inputs")
  walk <- list(
    made = made,
    in_full = context$in_full,
    searched = lapply(stats::setNames(nm = every_search), function(search) {
      offered[vapply(offers, function(x) search %in% x$searches, NA)]
    }),
    about = lapply(by_name, function(name) {
      intersect(all.vars(without_keys(context$in_full[[name]])), own)
    }),
    derived = unname(Map(new_computed, names(needs), list(NULL), needs)),
    roles = roles[!is.na(roles)],
    given = given,
    sorted = child$sorted,
    gaps = lapply(child$cells[child$sorted], usual_days, child$parent)
  )
  c(
    child_training(child, table),
    list(context = c(given, made, ranked), walk = walk)
  )
}

without_keys <- function(code) {
  with_calls_changed(code, is_window, function(call) without_keys(call[[2]]))
}

usual_days <- function(time, parent) {
  gaps <- diff(as.double(unclass(time)))[diff(parent) == 0]
  days <- stats::median(gaps[gaps > 0]) /
    if (inherits(time, "POSIXct")) 86400 else 1
  if (is.na(days)) Inf else days
}

# A condition on code with windows. It is listed only if it is `shown`.
context_condition <- function(code, context, shown = NULL, ...) {
  expr <- with_context_named(code, context)
  new_condition(expr, all.vars(expr), all.vars(code)[1], shown = shown, ...)
}

# That the rows are sorted by these columns.
order_codes <- function(sorted) {
  codes <- list()
  is_tied <- NULL
  for (x in lapply(sorted, as.symbol)) {
    rises <- bquote(.(x) >= lag(.(x)))
    codes <- c(
      codes,
      if (is.null(is_tied)) rises else call("if", is_tied, rises)
    )
    is_tied <- bquote(.(x) == lag(.(x)))
  }
  codes
}

unique_rule <- function(names, child, context) {
  if (length(names) > 0) {
    shown <- c(child$keys, users_columns(child$ranks, names))
    context_condition(
      unique_code(names, utils::head(child$sorted, 1)),
      context,
      as.call(lapply(c("is_unique", shown), as.symbol)),
      # A time or a primary key is the user's word. Any other set is a guess.
      type = if (all(names %in% c(child$unique, child$sorted))) {
        "key"
      } else {
        "never"
      }
    )
  }
}

# What some row of every parent has: a level, or a value that it reaches, such
# as an adult's age. Chance must have left many parents without one.
reached_rules <- function(training, context) {
  parent <- match(training$parent, unique(training$parent))
  names <- setdiff(
    names(training$table),
    c(training$context, training$walk$sorted)
  )
  tests <- unlist(lapply(names, function(name) {
    x <- training$table[[name]]
    if (is_category(x) || anyNA(x) || !is_plain_number(x)) {
      return(lapply(counted_levels(x), among, name = name))
    }
    highest <- sort(summarise_by("max", plain_cells(x), parent, max(parent)))
    call(">=", as.symbol(name), highest[min(training$min_count, max(parent))])
  }))
  is_reached <- function(test) {
    is_met <- code_cells(list(cells = training$table), test)
    sum(!summarise_by("any", is_met, parent, max(parent))) <
      training$min_count &&
      sum(mean(!is_met)^tabulate(parent)) >=
        min_evidence + training$min_count - 1
  }
  lapply(Filter(is_reached, tests), function(test) {
    context_condition(
      in_last_row(call("any", test)),
      context,
      call("any", test)
    )
  })
}
