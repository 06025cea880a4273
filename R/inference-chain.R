# A chain: the model of a child table's rows, given their parent.
#
# A row's columns are drawn in turn, each by a learner. Its inputs are the row's
# *setting* and the columns before it. A setting has the parent's `context`, the
# row's `position`, the rows `to_come`, and the `history` of the rows before it.
# The means in that history carry a parent's own level from row to row. First
# rows have no history, and so have learners of their own.

# More rows make a learner slower, and its draws no better.
max_chain_rows <- 20000

# `child` has the `table`, sorted by `parent` and then by time, each row's
# `context`, `weights` and `top` unit, the name of the `time` that leads the
# walk, and those of the `stepping` columns, which are drawn as a step from the
# last.
fit_chain <- function(child, rules, settings, run) {
  rules <- chain_rules(child, rules, settings$min_count)
  names <- chain_order(child, rules$formulas)
  chain <- c(
    rules,
    list(
      time = child$time,
      stepping = child$stepping,
      columns = learn_chain_columns(
        child$table[names],
        child$top,
        settings$min_count
      ),
      context = learn_chain_columns(child$context, child$top, 1)
    )
  )
  points <- as_chain_points(chain$columns, child$table)
  chain$horizon <- find_horizon(chain, points, child$context)
  chain$unique <- child$unique %||% find_unique(chain, points, child$parent)
  chain$floors <- find_floors(chain, points, child$parent, settings$min_count)
  setting <- settings_of_rows(chain, points, child$parent, child$context)
  chain$sizes <- sort(setting$to_come[setting$position == 1] + 1)
  chain$sizes <- chain$sizes[rows_by_weight(rep(1, length(chain$sizes)), 1000)]
  parts <- split(
    seq_len(nrow(points)),
    factor(setting$position > 1, c(FALSE, TRUE))
  )
  chain$recipes <- lapply(unname(Filter(length, parts)), function(at) {
    at <- at[sort(sample.int(length(at), min(length(at), max_chain_rows)))]
    fit_recipes(
      chain,
      setting_rows(setting, at),
      points[at, , drop = FALSE],
      list(weights = child$weights[at], top = child$top[at]),
      settings,
      run
    )
  })
  chain
}

# Time comes first, and coarse columns before detailed ones. A formula follows
# its last source.
chain_order <- function(child, formulas) {
  details <- vapply(
    child$table,
    function(x) min(length(unique(unclass(x))), 50),
    1
  )
  names <- unique(c(
    child$time,
    child$leading,
    names(child$table)[order(details)]
  ))
  names <- setdiff(names, names(formulas))
  for (rule in formulas) {
    names <- append(
      names,
      rule$dependent,
      max(match(rule$sources, names, nomatch = 0))
    )
  }
  names
}

# Schema columns, each with what turns its points into a learner's input: the
# `knots` of a number's normal scores, or the `common` levels of a factor.
learn_chain_columns <- function(table, top, min_count) {
  rows <- rows_by_weight(rep(1, nrow(table)), 2 * max_chain_rows)
  evenly <- weigh_rows(list(weights = rep(1, nrow(table))))
  Map(
    function(x, name) {
      if (!is_category(x)) {
        x <- top_code(x, rep(1, length(x)), min_count, top)
      }
      column <- learn_column(x, name, evenly, 32)
      points <- as.double(unclass(column_points(column, x)))[rows]
      if (column$kind == "category") {
        counts <- tabulate(points, column$num_values)
        column$common <- order(-counts)[seq_len(clamp(
          column$num_values - 1,
          0,
          4
        ))]
      } else {
        sorted <- sort(c(points, column$lattice$min))
        at <- unique(sorted[ceiling(
          length(sorted) * stats::pnorm(seq(-4, 4, 0.1))
        )])
        ranks <- findInterval(at, sorted) +
          findInterval(at, sorted, left.open = TRUE)
        column$knots <- list(
          x = at,
          y = stats::qnorm(ranks / 2 / length(sorted))
        )
      }
      column
    },
    table,
    names(table)
  )
}

as_chain_points <- function(columns, table) {
  points <- lapply(columns, function(column) {
    x <- table[[column$name]]
    if (is.null(x)) {
      rep(NA_real_, nrow(table))
    } else {
      as.double(unclass(column_points(column, x)))
    }
  })
  matrix(
    as.double(unlist(points, use.names = FALSE)),
    nrow(table),
    length(columns)
  )
}

as_chain_cells <- function(columns, points) {
  Map(
    function(column, j) {
      if (column$kind == "category") {
        decode_category(column, points[, j])
      } else {
        from_number(column, points[, j])
      }
    },
    columns,
    seq_along(columns)
  )
}

# The numbers that column j could follow closely.
chain_bases <- function(chain, j, setting, points, is_later) {
  column <- chain$columns[[j]]
  if (column$kind != "number") {
    return(list())
  }
  is_alike <- function(other) {
    other$kind == "number" &&
      identical(
        other$prototype$attributes$class,
        column$prototype$attributes$class
      )
  }
  own <- which(vapply(chain$columns[seq_len(j - 1)], is_alike, NA))
  given <- which(vapply(chain$context, is_alike, NA))
  c(
    if (is_later) {
      list(last = setting$history$last[, j], position = setting$position)
    },
    stats::setNames(
      columns_of(points[, own, drop = FALSE]),
      sprintf("own %d", own)
    ),
    stats::setNames(
      columns_of(setting$context[, given, drop = FALSE]),
      sprintf("context %d", given)
    )
  )
}

fit_recipes <- function(chain, setting, points, rows, settings, run) {
  is_later <- setting$position[1] > 1
  rows$inputs <- setting_inputs(chain, setting, is_later)
  recipes <- vector("list", length(chain$columns))
  for (j in seq_along(recipes)) {
    column <- chain$columns[[j]]
    if (is.null(chain$formulas[[column$name]])) {
      rows$last <- setting$history$last[, j]
      rows$private <- private_inputs(chain, j, setting, is_later)
      rows$bases <- chain_bases(chain, j, setting, points, is_later)
      settings$is_time <- column$name %in% chain$stepping
      recipes[[j]] <- find_lookup(points, j, rows$top, settings$min_count) %||%
        fit_chain_column(points[, j], column, rows, settings, run)
    }
    rows$inputs <- c(
      rows$inputs,
      own_inputs(column, points[, j], setting$history$last[, j], is_later)
    )
    settings$report()
  }
  recipes
}

# Fills the cells of `given` that are not `is_given`, in rows that are all first
# or all later. Returns the `points`, and the `log_weights` of the given cells.
fill_chain_rows <- function(
  chain,
  setting,
  run,
  given = NULL,
  is_given = NULL,
  uniform = NULL,
  valued = NULL
) {
  size <- length(setting$position)
  points <- given %||% matrix(NA_real_, size, length(chain$columns))
  is_given <- is_given %||% !is.na(points)
  uniform <- uniform %||% function() stats::runif(size)
  is_later <- setting$position[1] > 1 && length(chain$recipes) > 1
  rows <- list(inputs = setting_inputs(chain, setting, is_later))
  log_weights <- numeric(size)
  for (j in seq_along(chain$columns)) {
    column <- chain$columns[[j]]
    rows$last <- setting$history$last[, j]
    recipe <- chain$recipes[[1 + is_later]][[j]]
    if (is.null(recipe$kinds)) {
      computed <- if (is.null(recipe)) {
        chain_formula(chain, column, setting$context, points)
      } else {
        looked_up(recipe, points)
      }
      points[, j] <- ifelse(is_given[, j], points[, j], computed)
    } else {
      rows$private <- private_inputs(chain, j, setting, is_later)
      rows$bases <- chain_bases(chain, j, setting, points, is_later)
      filled <- fill_chain_column(
        recipe,
        column,
        rows,
        points[, j],
        is_given[, j],
        uniform,
        !column$name %in% valued,
        run
      )
      points[, j] <- filled$points
      log_weights <- log_weights + filled$log_chances
    }
    rows$inputs <- c(
      rows$inputs,
      own_inputs(column, points[, j], rows$last, is_later)
    )
  }
  list(points = points, log_weights = log_weights)
}
