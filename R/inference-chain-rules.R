# What a child's rows must meet: rules within a row and with its parent, values
# that never repeat under a parent, and values that some row must reach.

# Exact `formulas`, by column, and `conditions`. A learner follows a relation
# that is merely close, so it needs no formula for one.
chain_rules <- function(child, rules, min_count) {
  table <- new_table(c(child$table, child$context), nrow(child$table))
  if (ncol(child$table) == 0) {
    return(list(formulas = list(), conditions = list()))
  }
  training <- c(
    new_training(table),
    list(context = names(child$context), min_count = min_count)
  )
  found <- protect_rules(
    rules_of(training, rules, banned = child$time),
    training
  )
  is_formula <- function(rule) {
    rule$kind == "computed" &&
      is.null(rule$parts) &&
      !identical(rule$dependent, child$time)
  }
  is_condition <- function(rule) {
    !is_formula(rule) &&
      !is_inner(rule) &&
      (rule$kind == "condition" || rule$origin == "declared")
  }
  orders <- if (as_rules(rules)$detect) {
    find_orders(view_columns(evidence_table(training)))
  }
  conditions <- Filter(
    function(rule) any(rule$columns %in% names(child$table)),
    c(Filter(is_condition, found), lapply(orders, with_exceptions, table))
  )
  formulas <- Filter(is_formula, found)
  list(
    formulas = stats::setNames(formulas, dependents_of(formulas)),
    conditions = conditions[!duplicated(lapply(conditions, `[[`, "expr"))]
  )
}

# The cells of these columns, whether a row's or its parent's.
chain_cells <- function(chain, names, context, points) {
  own <- which(names(chain$columns) %in% names)
  given <- which(names(chain$context) %in% names)
  c(
    as_chain_cells(chain$columns[own], points[, own, drop = FALSE]),
    as_chain_cells(chain$context[given], context[, given, drop = FALSE])
  )
}

chain_formula <- function(chain, column, context, points) {
  rule <- chain$formulas[[column$name]]
  value <- evaluate_rule(
    rule,
    rule$formula,
    chain_cells(chain, rule$sources, context, points)
  )
  if (column$kind == "category") {
    return(encode_column(column, value, "unknown"))
  }
  value <- as.double(unclass(value))
  replace(value, !is.finite(value), NA)
}

# The earliest of the parent's columns that no row's time passes, such as the
# end of follow-up, or else the last time of all.
find_horizon <- function(chain, points, context) {
  column <- chain$columns[[chain$time %||% ""]]
  if (!identical(column$kind, "number")) {
    return(NULL)
  }
  time <- points[, match(chain$time, names(chain$columns))]
  leads <- as_chain_points(chain$context, context) - time
  ends <- which(
    colSums(leads >= 0) == length(time) &
      colMeans(leads) < max(time) - mean(time)
  )
  list(
    context = if (length(ends) > 0) ends[which.min(colMeans(leads)[ends])],
    end = column$lattice$max,
    step = max(2 * half_step(column), 1e-4 * diff(range(time)), 1e-300)
  )
}

# Fewer repeats than this in shuffled rows are no evidence against them.
least_shuffled_repeats <- 10

# The columns whose values together never repeat under a parent, or NULL. They
# are added in turn to the time, by how many repeats they remove.
find_unique <- function(chain, points, parent) {
  repeats <- function(points) sum(duplicated(row_hashes(points, parent)))
  most <- max(2 * tabulate(parent), 50)
  is_code <- vapply(
    seq_along(chain$columns),
    function(j) {
      chain$columns[[j]]$kind == "category" ||
        length(unique(points[, j])) <= most
    },
    NA
  )
  set <- which(names(chain$columns) %in% chain$time)
  while (length(set) < 4 && repeats(points[, set, drop = FALSE]) > 0) {
    others <- setdiff(which(is_code), set)
    if (length(others) == 0) {
      break
    }
    counts <- vapply(
      others,
      function(j) repeats(points[, c(set, j), drop = FALSE]),
      1L
    )
    set <- c(set, others[which.min(counts)])
  }
  shuffled <- points[, set, drop = FALSE]
  shuffled[, length(set)] <- shuffled[sample.int(nrow(points)), length(set)]
  if (
    length(set) > 0 &&
      repeats(points[, set, drop = FALSE]) == 0 &&
      repeats(shuffled) >= least_shuffled_repeats
  ) {
    names(chain$columns)[set]
  }
}

# Equal for equal rows of one parent, and all but never for others.
row_hashes <- function(points, parent) {
  points[is.na(points)] <- -pi
  multipliers <- sqrt(seq_len(ncol(points)) + 1 / 3)
  complex(
    real = parent,
    imaginary = rowSums(points * rep(multipliers, each = nrow(points)))
  )
}

# For each column, a value that some row of every parent reaches, such as an
# adult's age, or -Inf. Rows below it must be common enough that chance would
# have left many parents without one.
find_floors <- function(chain, points, parent, min_count) {
  vapply(
    seq_along(chain$columns),
    function(j) {
      x <- points[, j]
      if (
        chain$columns[[j]]$kind != "number" ||
          anyNA(x) ||
          identical(names(chain$columns)[j], chain$time)
      ) {
        return(-Inf)
      }
      highest <- sort(x[order(parent, -x)][!duplicated(parent)])
      floor <- highest[min(min_count, length(highest))]
      if (sum(mean(x < floor)^rle(parent)$lengths) >= min_evidence) {
        floor
      } else {
        -Inf
      }
    },
    1
  )
}

# A row that breaks a declared rule, an order or a key is never kept. One that
# breaks what drawn parents can make impossible is kept if nothing better comes.
hard_penalty <- 1000

# What each row breaks, as a sum of penalties.
chain_breaches <- function(chain, setting, points) {
  columns <- unique(unlist(lapply(chain$conditions, `[[`, "columns")))
  cells <- chain_cells(chain, columns, setting$context, points)
  penalties <- numeric(nrow(points))
  for (rule in chain$conditions) {
    is_hard <- rule$origin == "declared" ||
      rule$type == "bound" &&
        rule$exceptions == 0 &&
        !"+" %in% all.names(rule$expr)
    penalties <- penalties +
      breaks_rule(rule, cells) * if (is_hard) hard_penalty else 1
  }
  for (j in which(chain$floors > -Inf)) {
    is_short <- pmax(setting$history$highest[, j], points[, j], na.rm = TRUE) <
      chain$floors[j]
    penalties <- penalties + 10 * (setting$to_come == 0 & is_short %in% TRUE)
  }
  penalties +
    rowSums(points != within_ranges(chain, points, TRUE), na.rm = TRUE)
}

# A time is left beyond its range, or it would repeat there.
within_ranges <- function(chain, points, with_time = FALSE) {
  for (j in seq_along(chain$columns)) {
    column <- chain$columns[[j]]
    is_free <- column$name %in%
      c(names(chain$formulas), if (!with_time) chain$time)
    if (column$kind == "number" && !is_free) {
      points[, j] <- pmin(
        pmax(points[, j], column$lattice$min),
        column$lattice$max
      )
    }
  }
  points
}

# Each key of a lookup is seen this often, on average.
least_lookup_rows <- 5

# Where an earlier column fixes column j, as a date does a holiday: that `key`
# column, its `keys` and their `values`. Or else NULL.
find_lookup <- function(points, j, top, min_count) {
  y <- points[, j]
  if (anyNA(y) || all(y == y[1])) {
    return(NULL)
  }
  for (key in seq_len(j - 1)) {
    x <- points[, key]
    first <- match(x, x)
    if (anyNA(x) || any(y != y[first])) {
      next
    }
    units <- tabulate(first[!duplicated(first + length(x) * top)], length(x))
    rows <- which(units >= min_count)
    rows <- rows[order(x[rows])]
    is_common <- mean(first %in% rows) > nearly_all
    if (is_common && length(rows) * least_lookup_rows <= length(x)) {
      return(list(key = key, keys = x[rows], values = y[rows]))
    }
  }
}

# A key that training never had takes the nearest one's value.
looked_up <- function(lookup, points) {
  middles <- lookup$keys[-1] / 2 + lookup$keys[-length(lookup$keys)] / 2
  lookup$values[findInterval(points[, lookup$key], middles) + 1]
}
