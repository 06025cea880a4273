# The search for a column that is looked up by another, as a price is by its
# product.

# A number that training never had takes the nearest one's value.
lookup_formula <- function(key, keys, values) {
  first <- which(!duplicated(keys))
  first <- first[order(keys[first], method = "radix")]
  place <- if (is.numeric(keys)) {
    call("+", call("findInterval", key, midpoints(keys[first])), 1)
  } else {
    call("match", key, keys[first])
  }
  call("[", values[first], place)
}

# Columns that are constant within the values of another, in spite of gaps.
find_constants <- function(views) {
  keys <- Filter(
    function(view) {
      view$num_distinct >= 3 && view$num_distinct <= 0.7 * view$num_known
    },
    most_related(views, "pairs")
  )
  unlist(
    recursive = FALSE,
    lapply(unname(keys), function(key) {
      # A pool of rare levels need not have one value.
      key$values[key$values %in% "Other"] <- NA
      first <- match(key$values, key$values, incomparables = NA)
      repeats <- which(first != seq_along(first))
      repeats <- repeats[rows_by_weight(rep(1, length(repeats)), 60)]
      constant <- Filter(
        function(view) {
          view$name != key$name &&
            !is_context(view) &&
            view$num_distinct <= key$num_distinct &&
            all(
              view$values[repeats] == view$values[first[repeats]],
              na.rm = TRUE
            ) &&
            is_constant_within(view, key)
        },
        views
      )
      lapply(unname(constant), function(view) {
        new_rule(
          "constant",
          c(view$name, key$name),
          key = key$name,
          dependent = view$name
        )
      })
    })
  )
}

is_constant_within <- function(view, key) {
  rows <- which(!is.na(view$values) & !is.na(key$values))
  is_function_of(view$values[rows], key$values[rows])
}

may_look_up_by <- function(key, has_bundles) {
  !(key$is_number && has_bundles) &&
    key$num_known >= fewest_rows_for_key * key$num_distinct
}

# A bundle already serves where there are no gaps, and each value has its bin.
propose_lookup <- function(constant, views, has_bundles) {
  key <- views[[constant$key]]
  view <- views[[constant$dependent]]
  if (is.null(key) || is.null(view) || !may_look_up_by(key, has_bundles)) {
    return(NULL)
  }
  rows <- which(
    !is.na(view$values) & !is.na(key$values) & !key$values %in% "Other"
  )
  has_gaps <- length(rows) < length(view$values)
  is_whole <- all(
    key$values[!is.na(key$values)] %in% c(key$values[rows], "Other")
  )
  if (is_whole && (has_gaps || !has_bundles)) {
    formula <- lookup_formula(
      if (key$is_number) {
        numeric_term(key$name, key$cells)
      } else {
        as.symbol(key$name)
      },
      key$values[rows],
      view$values[rows]
    )
    new_proposal(view$name, formula, key$name)
  }
}
