# Summaries of a child's rows, one for each parent.

# Those that a declared rule may name.
rule_summaries <- c("sum", "min", "max", "mean", "any", "all")

# `at` has each row's parent, of `size`. Rows are in order, and NA is passed
# over. A parent with no value has NA, but for a sum, `any` and `all`.
summarise_by <- function(summary, x, at, size) {
  known <- which(!is.na(x) & !is.na(at))
  total <- function(x) sum_by(as.double(unclass(x))[known], at[known], size)
  first_of <- function(rows) take_cells(x, rows[match(seq_len(size), at[rows])])
  switch(
    summary,
    sum = round(total(x), 8),
    mean = mean_by(as.double(unclass(x)), at, size),
    any = total(x) > 0,
    all = total(!x) == 0,
    min = first_of(known[order(xtfrm(x)[known])]),
    max = first_of(known[order(-xtfrm(x)[known])]),
    first = first_of(known),
    last = first_of(rev(known))
  )
}

mean_by <- function(x, at, size) {
  known <- which(!is.na(x + at))
  means <- sum_by(x[known], at[known], size) / tabulate(at[known], size)
  replace(means, is.nan(means), NA)
}
