# Finding a column that is a grouping or a part of another, or constant within
# it.

find_groupings <- function(views, rules) {
  found <- list()
  is_coarse <- function(view) {
    view$num_distinct >= 2 &&
      view$num_distinct <= 200 &&
      !inherits(view$cells, time_classes)
  }
  coarse <- Filter(is_coarse, views)
  probe <- probe_rows(length(views[[1]]$values))
  codes <- vapply(
    coarse,
    function(view) {
      match(view$values[probe], view$values[probe], incomparables = NA)
    },
    integer(length(probe))
  )
  for (fine in Filter(
    function(view) view$num_distinct > 12 && length(coarse) > 0,
    numbers_among(views)
  )) {
    found <- c(found, remainders_of(fine, coarse, c(rules, found)))
    for (name in grouping_suspects(fine, coarse, codes, probe)) {
      if (may_compute(c(rules, found), name, fine$name)) {
        found <- c(
          found,
          part_of(fine, views[[name]]) %||% grouping_of(fine, views[[name]])
        )
      }
    }
  }
  found
}

# Along the sorted numbers, a grouping changes once for each group. A date has
# few enough columns beside it to try its parts on all.
grouping_suspects <- function(fine, coarse, codes, probe) {
  sizes <- vapply(coarse, `[[`, 1L, "num_distinct")
  sorted <- codes[order(fine$values[probe], na.last = NA), , drop = FALSE]
  changes <- colSums(diff(sorted) != 0, na.rm = TRUE)
  # A sparse column also changes seldom, but few rows show few of its values.
  seen <- colSums(codes == seq_len(nrow(codes)), na.rm = TRUE)
  names(coarse)[
    2 * sizes <= fine$num_distinct &
      (changes < seen &
        4 * seen >= sizes |
        inherits(fine$cells, c("Date", "POSIXct")))
  ]
}

# Whether the values `y` follow from `key`, in rows enough to rule out chance.
is_function_of <- function(y, key) {
  first <- match(key, key)
  if (length(y) == 0 || any(y != y[first])) {
    return(FALSE)
  }
  level <- match(y, y)
  -sum(log(tabulate(level)[level] / length(y))[first != seq_along(first)]) >=
    1.5 * min_rule_evidence
}

grouping_of <- function(fine, coarse) {
  rows <- which(!is.na(fine$values) & !is.na(coarse$values))
  rows <- rows[order(fine$values[rows])]
  x <- fine$values[rows]
  y <- coarse$values[rows]
  starts <- which(c(TRUE, y[-1] != y[-length(y)]))
  if (
    length(starts) < 2 ||
      anyDuplicated(y[starts]) ||
      any(x[starts[-1]] == x[starts[-1] - 1])
  ) {
    return(NULL)
  }
  group <- findInterval(seq_along(y), starts)
  if (is_function_of(y, group) && length(starts) <= length(y) / 10) {
    cuts <- mapply(roundest_between, x[starts[-1] - 1], x[starts[-1]])
    place <- call(
      "+",
      call("findInterval", numeric_term(fine$name, fine$cells), cuts),
      1
    )
    list(new_computed(coarse$name, call("[", y[starts], place), fine$name))
  }
}

# The number with the fewest digits that is over `low` and at most `high`.
roundest_between <- function(low, high) {
  options <- c(0, signif(low / 2 + high / 2, 1:15), high)
  options[options > low & options <= high][1]
}

# Such as the last digit of a code, or the hour of a count of hours.
remainders_of <- function(fine, coarse, rules) {
  is_remainder <- function(view) {
    modulus <- view$num_distinct
    holds <- function(rows) {
      isTRUE(all(
        fine$values[rows] %% modulus == view$values[rows],
        na.rm = TRUE
      ))
    }
    view$is_number &&
      fine$num_distinct > 2 * modulus &&
      holds(1:20) &&
      holds(TRUE) &&
      sum(!is.na(fine$values) & !is.na(view$values)) * log(modulus) >
        2 * min_rule_evidence &&
      may_compute(rules, view$name, fine$name)
  }
  lapply(unname(Filter(is_remainder, coarse)), function(view) {
    new_computed(
      view$name,
      call("%%", numeric_term(fine$name, fine$cells), view$num_distinct),
      fine$name
    )
  })
}

# A date that is a time's own, by the local clock. In UTC it is a plain
# formula, which is easier to solve.
find_local_days <- function(views, rules) {
  of_class <- function(class) {
    Filter(function(x) inherits(x$cells, class), views)
  }
  found <- list()
  is_local <- function(view) !identical(attr(view$cells, "tzone"), "UTC")
  for (time in Filter(is_local, of_class("POSIXct"))) {
    formula <- call("as.Date", call("format", as.symbol(time$name), "%Y-%m-%d"))
    for (day in of_class("Date")) {
      rule <- new_computed(day$name, formula, time$name)
      cells <- stats::setNames(list(day$cells, time$cells), rule$columns)
      if (
        may_compute(c(rules, found), day$name, time$name) &&
          is_borne_out(rule, cells)
      ) {
        found <- c(found, list(rule))
      }
    }
  }
  found
}

date_parts <- c("%Y", "%m", "%u", "%d", "%H", "%V", "%Y-%m")

part_of <- function(fine, coarse) {
  rows <- which(!is.na(fine$values) & !is.na(coarse$values))
  for (part in date_parts[inherits(fine$cells, c("Date", "POSIXct"))]) {
    holds <- function(rows) {
      is_function_of(coarse$values[rows], format(fine$cells[rows], part))
    }
    if (holds(rows[probe_rows(length(rows))]) && holds(rows)) {
      keys <- format(fine$cells[rows], part)
      key <- call("format", as.symbol(fine$name), part)
      is_itself <- is.numeric(coarse$values) &&
        part != "%Y-%m" &&
        all(coarse$values[rows] == as.numeric(keys))
      formula <- if (is_itself) {
        call("as.numeric", key)
      } else {
        lookup_formula(key, keys, coarse$values[rows])
      }
      return(list(new_computed(coarse$name, formula, fine$name)))
    }
  }
  NULL
}

lookup_formula <- function(key, keys, values) {
  first <- which(!duplicated(keys))
  first <- first[order(keys[first], method = "radix")]
  call("[", values[first], call("match", key, keys[first]))
}

find_lookups <- function(views, rules) {
  found <- list()
  for (key in Filter(is_key, views)) {
    # A pool of rare levels need not have one value.
    key$values[key$values %in% "Other"] <- NA
    constant <- Filter(
      function(view) is_constant_within(view, key),
      views[names(views) != key$name]
    )
    warn_of_copies(key, constant)
    for (view in constant) {
      if (
        !link_serves(view, views[[key$name]]) &&
          may_compute(c(rules, found), view$name, key$name)
      ) {
        rows <- !is.na(view$values) & !is.na(key$values)
        formula <- lookup_formula(
          as.symbol(key$name),
          key$values[rows],
          view$values[rows]
        )
        found <- c(
          found,
          list(c(new_computed(view$name, formula, key$name), in_grid = TRUE))
        )
      }
    }
  }
  found
}

# A link already serves a column with no gaps and few enough values for a bin
# each.
link_serves <- function(view, key) {
  view$num_known == length(view$values) &&
    !key$is_number &&
    (!"Other" %in% key$values || is_function_of(view$values, key$values)) &&
    (!view$is_number || view$num_distinct <= 20)
}

# A number is a key only by its name.
is_key <- function(view) {
  repeats <- view$num_distinct >= 3 &&
    view$num_distinct <= min(0.7 * view$num_known, limits$levels)
  repeats && (!view$is_number || is_named_as_group(view$name))
}

is_constant_within <- function(view, key) {
  holds <- function(rows) {
    rows <- rows[!is.na(view$values[rows]) & !is.na(key$values[rows])]
    all(
      view$values[rows] ==
        view$values[rows][match(key$values[rows], key$values[rows])]
    )
  }
  rows <- which(!is.na(view$values) & !is.na(key$values))
  view$num_distinct <= key$num_distinct &&
    holds(utils::head(rows, 200)) &&
    is_function_of(view$values[rows], key$values[rows])
}

is_named_as_group <- function(name) {
  is_named_as_identifier(name) |
    grepl(
      "^(subject|patient|person|participant|household|customer|respondent)s?$",
      name,
      ignore.case = TRUE,
      useBytes = TRUE
    )
}

# Many small groups, each with values of its own, look like people.
warn_of_copies <- function(key, constant) {
  if (key$num_distinct < 20 || key$num_known > 50 * key$num_distinct) {
    return(invisible())
  }
  if (is_named_as_group(key$name)) {
    mention(
      "Column ",
      ticked(key$name),
      " repeats, so the rows look grouped.",
      " The model treats them as independent.",
      hint = "A synthetic group lacks a real one's size and course."
    )
  }
  if (
    any(vapply(
      constant,
      function(view) view$is_number && view$num_distinct > key$num_distinct / 2,
      NA
    ))
  ) {
    caution(
      "Column ",
      ticked(key$name),
      " determines ",
      ticked(names(constant)),
      ", so synthetic rows copy those real values together.",
      hint = "If they are people's, leave them out, or model one row a person."
    )
  }
}
