# Keeping a declared `is_unique()` in the imputations of one table.

# Enough to find the one rank of a hundred that is left, more often than not.
num_key_candidates <- 256

# The `values` of the gaps, with each row that would repeat a unique `key` drawn
# again. It takes the first of its draws whose key no other row has.
with_key_unique <- function(values, key, model, run, table, gaps) {
  if (!all(key %in% names(table)) || !any(key %in% names(gaps))) {
    return(values)
  }
  filled <- fill_gaps(table, table, gaps, values)
  open <- unique(unlist(gaps[intersect(key, names(gaps))]))
  turns <- order(seq_len(nrow(table)) %in% open)
  rows <- sort(intersect(
    turns[duplicated(group_rows(filled[key])[turns])],
    open
  ))
  rows <- rows[Reduce(`&`, lapply(take_rows(filled[key], rows), is_known))]
  if (length(rows) == 0) {
    return(values)
  }
  origin <- rep(rows, each = num_key_candidates)
  tried <- take_rows(table, origin)
  holes <- gaps_of(model, tried)
  drawn <- silently(values_for_gaps(
    model,
    for_rows(run, origin),
    tried,
    holes,
    1
  ))
  tried <- fill_gaps(tried, tried, holes, drawn[[1]])
  codes <- group_rows(stack_tables(list(filled[key], tried[key])))
  is_taken <- tabulate(codes[seq_len(nrow(table))], max(codes)) > 0
  codes <- codes[-seq_len(nrow(table))]
  picks <- vapply(
    split(seq_along(origin), origin),
    function(at) {
      pick <- at[!is_taken[codes[at]]][1]
      is_taken[codes[pick[!is.na(pick)]]] <<- TRUE
      pick
    },
    1L
  )
  if (anyNA(picks)) {
    rule <- list(expr = as.call(lapply(c("is_unique", key), as.symbol)))
    warn_unmet_by_gaps(rule, rows[is.na(picks)])
  }
  Map(
    function(x, at, name) {
      pick <- picks[match(at, rows)]
      fill_in(x, take_cells(tried[[name]], pick), !is.na(pick))
    },
    values,
    gaps[names(values)],
    names(values)
  )
}
