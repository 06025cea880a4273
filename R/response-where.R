# A `where` that restricts the response, as the learner's segments need it.

# What `where` allows of the response by itself, or NULL if it says nothing:
#   bins     the share of each of the joint model's bins
#   atoms    whether it allows each of the learner's atoms
#   spans    the stretches of a number that it allows
allowed_responses <- function(model, query) {
  rules <- of_type(query$rules, "where")
  rules <- rules[lone_sources(model, rules) %in% model$target]
  if (is.null(model$response) || length(rules) == 0) {
    return(NULL)
  }
  column <- response_column(model)
  cells_at <- cells_following(model, column)
  atoms <- model$response$learner$atoms
  list(
    bins = query$weights[[column$name]],
    atoms = if (length(atoms) > 0) !breaks_any(rules, cells_at(atoms)),
    spans = if (column$kind == "number") allowed_spans(column, rules, cells_at)
  )
}

# The stretches of a number that meet some rules: the `low` end and the `width`
# of each, and the width of those `before` it. The column's own pieces would not
# do, as the learner also draws in the gaps between them.
allowed_spans <- function(column, rules, cells_at) {
  edges <- sort(unique(unlist(piece_segments(column)[c("low", "high")])))
  ones <- rep(1, length(edges) - 1)
  whole <- new_forecast(ones, ones, edges[-length(edges)], edges[-1])
  kept <- allowed(rules, column, whole, cells_at, is_thorough = TRUE)
  is_first <- kept$low > c(-Inf, utils::head(kept$high, -1))
  width <- kept$high[c(is_first[-1], TRUE)] - kept$low[is_first]
  list(low = kept$low[is_first], width = width, before = cumsum(width) - width)
}

# How much of the spans lies below each point. On this scale, the values that
# are not allowed take up no room.
length_below <- function(spans, points) {
  if (length(spans$low) == 0) {
    return(0 * points)
  }
  at <- if (length(spans$low) > 1) {
    findInterval(points, spans$low[-1]) + 1L
  } else {
    1L
  }
  spans$before[at] + pmin(pmax(points - spans$low[at], 0), spans$width[at])
}

point_at_length <- function(spans, lengths) {
  at <- findInterval(lengths, spans$before[-1]) + 1L
  spans$low[at] + lengths - spans$before[at]
}
