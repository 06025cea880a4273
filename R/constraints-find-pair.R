# Finding pairs of levels that never occur.

# The finer column of a pair gives way.
find_empty_pairs <- function(views, rules) {
  computed <- dependents_of(of_kind(rules, "computed"))
  coded <- Filter(
    function(view) length(view$levels) %in% 2:200 && !view$name %in% computed,
    views
  )
  coded <- utils::head(coded, 60)
  coded <- coded[order(lengths(lapply(coded, `[[`, "levels")))]
  found <- list()
  for (j in seq_along(coded)) {
    found <- c(found, lapply(coded[seq_len(j - 1)], empty_pairs_of, coded[[j]]))
  }
  unname(Filter(Negate(is.null), found))
}

empty_pairs_of <- function(coarse, fine) {
  size <- length(coarse$levels)
  counts <- matrix(
    tabulate(coarse$code + size * (fine$code - 1L), size * length(fine$levels)),
    size
  )
  # NA is for skip rules, and a column that follows from the other for links.
  is_link <- all(colSums(counts > 0) == 1)
  counts[is.na(coarse$levels), ] <- 0
  counts[, is.na(fine$levels)] <- 0
  is_empty <- counts == 0 &
    outer(rowSums(counts), colSums(counts)) >=
      min_rule_evidence * max(sum(counts), 1)
  if (is_link || !any(is_empty)) {
    return(NULL)
  }
  cells <- lapply(which(rowSums(is_empty) > 0), function(i) {
    call(
      "&",
      among(coarse$name, coarse$levels[i]),
      among(fine$name, fine$levels[is_empty[i, ]])
    )
  })
  new_condition(
    negated(joined("|", cells)),
    c(coarse$name, fine$name),
    fine$name
  )
}
