# Densities of a column whose state is its difference from one other, where
# that other is unknown.

tight_rules <- function(model) {
  is_difference <- function(rule) {
    formula <- rule$state$branches[[1]]$formula
    length(rule$sources) == 1 &&
      length(rule$parts) == 1 &&
      !rule$in_grid &&
      (is.null(formula) ||
        length(rule$state$branches) == 1 && is_one_column(formula))
  }
  Filter(is_difference, of_kind(model$rules, "computed"))
}

# The rows that know a pair's second column, and cannot know its first.
rows_without_first <- function(rule, model, table) {
  cells <- complete_cells(model, cells_of(model, table))
  which(
    !is.na(cells[[rule$dependent]]) &
      is.na(cells[[rule$sources]]) &
      needs_source(rule, cells, rule$sources)
  )
}

# As row_scores(), for such rows. The first column is summed out, through two
# values from each bin of the difference, and once more for an own value.
scores_without_first <- function(rule, model, run, table, na) {
  column <- model$columns[[names(rule$parts)]]
  bins <- rep(seq_len(column$num_values), each = 2)
  states <- decode_number(column, bins, c(0.25, 0.75))
  states <- states[branch_of(states, rule$state$spec) > 0 | is.null(rule$state)]
  log_widths <- -log_density_within(column, states) - log(2)
  gaps <- states - (rule$state$spec$offsets %||% 0)
  first <- column_named(model, rule$sources)
  second <- as_number(
    column_named(model, rule$dependent),
    with_implied(model, table)[[rule$dependent]]
  )
  if (isTRUE(rule$state$has_own) && !rule$state$spec$is_strict) {
    gaps <- c(gaps, NA)
    log_widths <- c(log_widths, 0)
  }
  rows <- rep(seq_len(nrow(table)), each = length(gaps))
  tried <- unclass(take_rows(table, rows))
  tried[[first$name]] <- from_number(first, second[rows] - gaps)
  tried[[column$name]] <- ifelse(
    is.na(rep_len(gaps, length(rows))),
    second[rows],
    NA
  )
  scores <- scores_as_given(
    model,
    for_rows(run, rows),
    new_table(tried, length(rows)),
    na
  )
  if (anyNA(gaps)) {
    # Rows that know less may be normalised already, so all are.
    scores <- c(normalise_scores(model, run, scores), list(owes = 0 * rows))
  }
  logs <- matrix(scores$estimate + log_widths, length(gaps))
  top <- apply(logs, 2, max)
  terms <- exp(sweep(logs, 2, top))
  list(
    estimate = top + log(colSums(terms)),
    se = colSums(terms * scores$se) / colSums(terms),
    owes = scores$owes[!duplicated(rows)]
  )
}

# The rows in which a pair ties the target to a known column in a way that no
# one conditional of the grid can show.
rows_tied_by_pair <- function(model, table, name) {
  rest <- without_column(table, name)
  rows <- lapply(tight_rules(model), function(rule) {
    if (name == rule$inputs[1]) {
      rows_without_first(rule, model, rest)
    } else if (name == rule$dependent) {
      rows_without_first(rule, model, table)
    }
  })
  intersect(which(is_known(table[[name]])), unlist(rows))
}

# For those, the target's density is the row's over that of the rest of it.
log_density_ratios <- function(model, run, table, name, na) {
  formulas <- Filter(
    function(rule) is.null(rule$parts) && name %in% rule$inputs,
    of_kind(model$rules, "computed")
  )
  table <- without_column(table, dependents_of(formulas))
  whole <- row_scores(model, run, table, na)
  rest <- row_scores(model, run, without_column(table, name), na)
  normalise_scores(
    model,
    run,
    list(
      estimate = whole$estimate - rest$estimate,
      se = sqrt(whole$se^2 + rest$se^2),
      owes = whole$owes - rest$owes
    )
  )
}
