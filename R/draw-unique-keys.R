# Keeping keys unique, where they are drawn like other columns.

# A walk and a match keep most keys unique. Rows that repeat one still are left
# out, once all its columns are drawn.
without_repeated_keys <- function(drawn, name) {
  for (key in unique(keys_of_table(drawn, name))) {
    cells <- unclass(drawn$tables[[name]])
    for (link in links_from(drawn$links, name)) {
      cells[link$columns] <- list(link$at)
    }
    cells <- cells[key]
    is_drawn <- all(lengths(cells) == nrow(drawn$tables[[name]]))
    if (is_drawn && !any(key %in% drawn$fresh[[name]])) {
      is_whole <- Reduce(`&`, lapply(cells, is_known))
      repeats <- duplicated(group_rows(cells)) & is_whole
      drawn <- if (any(repeats)) {
        database_rows(drawn, which(!repeats), name)
      } else {
        drawn
      }
    }
  }
  drawn
}

# Rounds of drawing more rows in place of those that repeat a key.
max_unique_rounds <- 12

with_unique_rows <- function(draw, keys, count) {
  rows <- draw(count)
  size <- nrow(rows)
  for (round in seq_len(max_unique_rounds * (length(keys) > 0))) {
    for (key in keys) {
      rows <- take_rows(rows, which(!duplicated(group_rows(rows[key]))))
    }
    if (nrow(rows) >= size) {
      return(take_rows(rows, seq_len(size)))
    }
    if (round < max_unique_rounds) {
      more <- draw(count)
      rows <- new_table(stack_tables(list(rows, more)), nrow(rows) + nrow(more))
    }
  }
  if (nrow(rows) < size) {
    caution(
      "Only ",
      counted(nrow(rows), "row"),
      " could be drawn with a unique ",
      ticked(unique(unlist(keys))),
      "."
    )
  }
  rows
}
