# Densities of a tight pair, whose second column the grid holds only as its
# difference from the first.

tight_rules <- function(model) {
  Filter(
    function(rule) !is.null(rule$difference) && !rule$in_grid,
    of_kind(model$rules, "computed")
  )
}

# The rows that know a pair's second column, and cannot know its first.
rows_without_first <- function(rule, model, table) {
  cells <- completed(model, cells_of(model, table))
  which(!is.na(cells[[rule$dependent]]) & is.na(cells[[rule$inputs[1]]]))
}

# As row_scores(), for such rows. The first column is summed out, through two
# values from each bin of the difference.
scores_without_first <- function(rule, model, run, table, na) {
  column <- model$columns[[rule$difference$name]]
  bins <- rep(seq_len(column$num_values), each = 2)
  gaps <- decode_number(column, bins, c(0.25, 0.75))
  log_widths <- -log_density_within(column, gaps) - log(2)
  rows <- rep(seq_len(nrow(table)), each = length(gaps))
  tried <- unclass(take_rows(table, rows))
  first <- column_named(model, rule$inputs[1])
  second <- column_named(model, rule$dependent)
  tried[[first$name]] <- from_number(
    first,
    as_number(second, with_implied(model, table)[[second$name]])[rows] - gaps
  )
  scores <- scores_as_given(
    model,
    for_rows(run, rows),
    new_table(tried, length(rows)),
    na
  )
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
    function(rule) is.null(rule$difference) && name %in% rule$inputs,
    of_kind(model$rules, "computed")
  )
  table <- without_column(table, dependents_of(formulas))
  whole <- row_scores(model, run, table, na)
  rest <- row_scores(model, run, without_column(table, name), na)
  settle(
    model,
    run,
    list(
      estimate = whole$estimate - rest$estimate,
      se = sqrt(whole$se^2 + rest$se^2),
      owes = whole$owes - rest$owes
    )
  )
}
