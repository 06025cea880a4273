# Making a drawn database's loose links (database-loose.R).

with_loose_parents <- function(drawn) {
  for (i in seq_along(drawn$loose)) {
    if (!drawn$loose[[i]]$child %in% drawn$public) {
      drawn$loose[[i]]$at <- loose_parents(drawn$loose[[i]], drawn)
    }
  }
  drawn
}

# Each drawn row's parent.
loose_parents <- function(link, drawn) {
  table <- drawn$tables[[link$child]]
  parents <- drawn$tables[[link$parent]]
  family <- function(name) {
    rows <- owner_rows(drawn, name)[[link$within %||% ""]]
    if (is.null(rows)) {
      rep(1L, nrow(drawn$tables[[name]]))
    } else {
      with_lone_rows(rows)
    }
  }
  depths <- table[[hidden_name(link, "depth")]]
  depths <- replace(depths, is.na(depths), 0)
  groups <- family(link$parent)
  wanted <- family(link$child)
  if (link$child == link$parent) {
    groups <- vctrs::vec_rank(data.frame(groups, depths), ties = "dense")
    is_top <- groups == groups[order(groups)][match(wanted, sort(wanted))]
    wanted <- replace(groups - 1L, is_top, NA)
  }
  counts <- parents[[hidden_name(link, "count")]]
  places <- match_coordinates(table[names(link$wanted)], parents[link$wanted])
  at <- match_parents(
    list(wanted = places$wanted, group = replace(wanted, depths == 0, NA)),
    list(
      offered = places$offered,
      group = groups,
      capacity = replace(counts, is.na(counts), 1),
      least_scale = 1
    )
  )
  replace(at, link$is_single & duplicated(at), NA)
}
