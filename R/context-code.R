# Context: the columns that a child's row is given by the rows before it. All
# structure across rows lives here, so every search, learner and check that
# takes a table can see it.
#
# A context column is R code about the row's own and given columns. Beside the
# windows of data-window.R, it may call `row_number()` and `rows_left()` under
# the parent, `.points(x, name)` and `.score(points, name)` (schema-points.R).
# Each such call is a column too, so it is worked out once.

is_context_call <- function(code) {
  is_window(code) ||
    rlang::is_call(code, c("row_number", "rows_left", ".points", ".score"))
}

# Collects `codes` by name, and each one's code `in_full`. No name is one of
# those `taken`.
new_context <- function(taken) {
  rlang::new_environment(list(
    taken = taken,
    texts = character(),
    codes = list(),
    in_full = list()
  ))
}

# A symbol's name has a limit, and this is ample for a reader.
max_context_name <- 200

# The name of the column that holds some code, which is added if it is new.
context_name <- function(code, context) {
  if (is.symbol(code)) {
    return(as.character(code))
  }
  text <- as_code(code)
  if (!text %in% context$texts) {
    short <- with_parts_named(code, context)
    name <- unused_name(substr(text, 1, max_context_name), context$taken)
    context$taken <- c(context$taken, name)
    context$texts <- c(context$texts, text)
    context$codes[[name]] <- short
    context$in_full[[name]] <- code
  }
  names(context$codes)[match(text, context$texts)]
}

context_names <- function(codes, context) {
  unique(vapply(codes, context_name, "", context, USE.NAMES = FALSE))
}

# The code with a column's name in place of each call of the context.
with_context_named <- function(code, context) {
  if (is_context_call(code)) {
    as.symbol(context_name(code, context))
  } else {
    with_parts_named(code, context)
  }
}

with_parts_named <- function(code, context) {
  if (!is.call(code)) {
    return(code)
  }
  as.call(c(code[[1]], lapply(as.list(code)[-1], with_context_named, context)))
}

# A window needs only its keys of the row itself, and its value of earlier rows.
inputs_of_code <- function(code, with_earlier) {
  all.vars(if (is_window(code) && !with_earlier) code[-2] else code)
}

# These columns, and all that they are worked out from.
columns_behind <- function(codes, names, with_earlier = FALSE) {
  reachable(names, function(open) {
    unlist(lapply(codes[names(codes) %in% open], inputs_of_code, with_earlier))
  })
}

# A *frame* has the `cells` of some rows, the `codes` of their context, schema
# `columns`, and each row's `position` and the rows `left` after it. Known rows
# have their `parent`. The rows of a walk have a `memory` for each window, and
# their `walkers` in it.
known_frame <- function(cells, parent, codes, columns = NULL) {
  sizes <- rle(parent)$lengths
  list(
    cells = unclass(cells)[seq_along(cells)],
    codes = codes,
    columns = columns,
    parent = parent,
    position = sequence(sizes),
    left = rep(sizes, sizes) - sequence(sizes)
  )
}

# Adds those of these context columns that the frame lacks.
with_context <- function(frame, names) {
  if (all(names %in% names(frame$cells))) {
    return(frame)
  }
  frame$cells <- in_frame(frame, function(request) {
    .Call(ffi_with_context, c(request, list(names = as.character(names))))
  })
  frame
}

code_cells <- function(frame, code) {
  if (is.symbol(code)) {
    plain_cells(frame$cells[[as.character(code)]])
  } else if (is.call(code)) {
    evaluate_rule(
      list(expr = code, columns = all.vars(code)),
      code,
      frame$cells
    )
  } else {
    rep(code, length(frame$position))
  }
}

points_code <- function(name) call(".points", as.symbol(name), name)

score_code <- function(name, points = points_code(name)) {
  call(".score", points, name)
}

# A call of a window, with only the keys that it has.
window_code <- function(fold, value, by = NULL, within = NULL) {
  keys <- Filter(Negate(is.null), list(by = by, within = within))
  as.call(c(as.symbol(fold), list(value), keys))
}

# The memory of new walkers, who have each seen one of a frame's `rows`.
memory_after <- function(frame, rows) {
  in_frame(frame, function(request) {
    .Call(ffi_remember, c(request, list(rows = as.integer(rows))))
  })
}

# Calls work(request) for the core to evaluate a frame's codes (src/frame.c).
in_frame <- function(frame, work) {
  scope <- list2env(
    parent = rule_functions(),
    list(
      row_number = function() frame$position,
      rows_left = function() frame$left,
      .points = function(x, name) {
        as.double(unclass(column_points(frame$columns[[name]], x)))
      },
      .score = function(points, name) as_score(frame$columns[[name]], points),
      .plain = plain_cells,
      .each = function(x) rep(x, length(frame$position)),
      .fold = function(fold, x, ...) fold_rows(fold, x, frame$parent, ...)
    )
  )
  request <- list(frame = frame, scope = scope, bound = new.env(parent = scope))
  as_rule(work(request), list(expr = scope$.code))
}
