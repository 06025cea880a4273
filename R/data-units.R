# Summaries of a column within units. A `unit` numbers each row's from 1.

# Whether no unit has two different values, though some have two known ones.
has_one_value_within <- function(x, unit) {
  known <- which(is_known(x))
  if (is.null(unit) || !anyDuplicated(unit[known])) {
    return(FALSE)
  }
  cells <- unclass(x)[known]
  all(cells == cells[match(unit[known], unit[known])])
}

# A number as itself, and a factor as flags of its commonest levels.
as_summands <- function(x, num_flags = 4) {
  if (!is.factor(x)) {
    return(list(x))
  }
  common <- order(-tabulate(x, nlevels(x)))
  common <- common[seq_len(clamp(nlevels(x) - (nlevels(x) == 2), 0, num_flags))]
  lapply(common, function(level) as.double(as.integer(x) == level))
}

# For each row and summand, the mean of the unit's other known values. It is
# shrunk to the mean of all, as the spread within and between units bids.
means_of_others <- function(x, unit) {
  lapply(as_summands(x), function(x) {
    known <- !is.na(x)
    x <- replace(x - mean(x[known]), !known, 0)
    sums <- sum_by(x, unit, max(unit))[unit] - x
    counts <- sum_by(1 * known, unit, max(unit))[unit] - known
    between <- sum(x * sums) / (sum(counts[known]) + 1e-300)
    share <- clamp(between / (mean(x[known]^2) + 1e-300), 0.01, 0.99)
    sums / (counts + (1 - share) / share)
  })
}

one_row_of_each <- function(unit) {
  shuffled <- sample.int(length(unit))
  shuffled[!duplicated(unit[shuffled], incomparables = NA)]
}

is_plain_number <- function(x) !is_category(x) && !is.object(plain_cells(x))

count_distinct <- function(x) length(unique(unclass(x)))
