# From a column that others fix (find-lookup.R) to the rule that says so.
#
# A key that too few people have is not listed. In its rows the column has a
# value of its own (rule-state.R).

# Imputation shares a value among the rows with its one key (rule-constant.R).
constant_rule <- function(fixed) {
  key <- fixed$keys[[1]]
  if (length(fixed$keys) == 1 && is.null(key$term)) {
    name <- fixed$view$name
    new_rule("constant", c(name, key$name), key = key$name, dependent = name)
  }
}

# A joint model bundles a column with one that fixes it, such as a town with its
# region, which is exact and leaves both to the trees. That fails across gaps,
# and for the parts of a date. It also fails for a price and its tax if some
# prices are rare, as those share a bin, in which each column is drawn alone.
needs_lookup <- function(fixed, training) {
  view <- fixed$view
  key <- fixed$keys[[1]]
  if (length(fixed$keys) > 1) {
    is_finest <- all(vapply(fixed$keys, is_constant_within, NA, view))
    is_amount <- view$is_number && !is.object(view$cells)
    return(!is_finest || is_amount)
  }
  if (!is.null(key$term)) {
    return(!inherits(view$cells, time_classes))
  }
  is_bundled <- if (key$is_number) {
    all(
      tabulate(key$code)[key$code] >= max(training$min_count, 2),
      na.rm = TRUE
    )
  } else {
    !anyNA(key$code) && !anyNA(view$values)
  }
  has_rows_for_key(key) && !(is_bundled && is.null(training$walk))
}

# Whether the grid bundles a column with its key. Each value of a number gets a
# bin from fewer rows than would tell a level from an identifier.
is_by_common_key <- function(fixed) {
  key <- fixed$keys[[1]]
  least <- if (key$is_number) fewest_rows_for_keys else fewest_rows_for_key
  length(fixed$keys) == 1 &&
    is.null(key$term) &&
    key$num_known >= least * key$num_distinct
}

# The 365 days of a year share bins, so the grid cannot bundle them with their
# weekdays. Were the weekday computed, the trees could not see it. So it stays
# in the grid, and a condition makes the day give way.
unbundled_condition <- function(fixed, training, rules) {
  key <- fixed$keys[[1]]
  names <- c(key$name, fixed$view$name)
  is_open <- key$is_number &&
    has_rows_for_key(key) &&
    key$num_distinct > usual_num_bins(key$num_known) &&
    fixed$view$num_distinct <= max_paired_levels &&
    !any(names %in% dependents_of(of_kind(rules, "computed")))
  formula <- if (is_open) propose_lookup(fixed, training, FALSE)$formula
  if (!is.null(formula)) {
    new_condition(call("==", as.symbol(names[2]), formula), names, key$name)
  }
}

propose_lookup <- function(fixed, training, takes_nearest = TRUE) {
  terms <- lapply(unname(fixed$keys), function(key) {
    key$term %||% numeric_term(key$name, if (key$is_number) key$cells)
  })
  keys <- lapply(terms, function(term) {
    plain_values(code_cells(list(cells = training$table), term))
  })
  y <- plain_values(training$table[[fixed$view$name]])
  sources <- unique(vapply(fixed$keys, `[[`, "", "name"))
  rows <- which(!is.na(y) & !Reduce(`|`, lapply(keys, is_unkeyed)))
  if (is.numeric(y) && length(keys) == 1 && is.call(terms[[1]])) {
    if (identical(as.double(y[rows]), strtoi(keys[[1]][rows], 10) * 1)) {
      formula <- call("as.numeric", terms[[1]])
      return(new_proposal(fixed$view$name, formula, sources))
    }
  }
  key <- group_rows(lapply(keys, `[`, rows))
  usual <- usual_rows(y[rows], key)
  support <- count_people(
    people_rows(people_of(training), rows),
    replace(key, y[rows] != y[rows][usual][key], NA),
    length(usual)
  )
  # Combinations that were seen just once show how often a new one would come.
  is_listed <- support >= max(training$min_count, 1) - 1e-6 &
    tabulate(key) >= min(length(keys), 2)
  listed <- rows[usual[is_listed]]
  if (length(listed) > 1) {
    formula <- lookup_formula(
      terms,
      lapply(keys, `[`, listed),
      y[listed],
      takes_nearest = takes_nearest && all(is_listed)
    )
    is_stand_in <- length(keys) == 1 &&
      is.numeric(keys[[1]]) &&
      !sources %in% c(training$walk$sorted, training$walk$made)
    c(
      new_proposal(fixed$view$name, formula, sources),
      is_stand_in = is_stand_in
    )
  }
}

# Code that gives `values` where some `terms` are these `keys`. A lone number
# that training never had may take the nearest one's value. Where rare numbers
# are not listed, that would make their rows exceptions, which any row could be.
lookup_formula <- function(terms, keys, values, takes_nearest = TRUE) {
  sorted <- do.call(order, c(keys, method = "radix"))
  keys <- lapply(keys, `[`, sorted)
  place <- if (length(keys) > 1) {
    as_list <- function(parts) as.call(c(quote(list), parts))
    call("match_rows", as_list(terms), as_list(keys))
  } else if (takes_nearest && is.numeric(keys[[1]])) {
    call("+", call("findInterval", terms[[1]], midpoints(keys[[1]])), 1)
  } else {
    call("match", terms[[1]], keys[[1]])
  }
  call("[", values[sorted], place)
}
