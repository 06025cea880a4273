# A `where` that restricts the response, as the learner's segments need it.

# What `where` allows of the response by itself, or NULL if it says nothing:
#   bins     the share of each of the joint model's bins
#   atoms    whether it allows each of the learner's atoms
#   spans    the stretches of a number that it allows
allowed_responses <- function(model, query) {
  terms <- Filter(
    function(term) identical(term$columns, model$target),
    do.call(c, lapply(of_kind(query$rules, "where"), `[[`, "terms"))
  )
  if (is.null(model$response) || length(terms) == 0) {
    return(NULL)
  }
  column <- response_column(model)
  atoms <- list(values_at(column, model$response$learner$atoms))
  names(atoms) <- column$name
  list(
    bins = query$weights[[column$name]],
    atoms = if (length(atoms[[1]]) > 0) {
      Reduce(`&`, lapply(terms, meets, atoms))
    },
    spans = if (column$kind == "number") allowed_spans(column, terms)
  )
}

# The stretches of a number that meet some terms: the `low` end and the `width`
# of each, and the width of those `before` it. The column's own pieces would not
# do, as the learner also draws in the gaps between them.
allowed_spans <- function(column, terms) {
  ends <- range(column$pieces[c("low", "high")])
  column$pieces <- list(
    bin = 1L,
    share = 1,
    low = ends[1],
    high = ends[2],
    exact = NA_real_
  )
  column$pieces <- cut_pieces(column, column$breaks)
  for (term in terms) {
    column$pieces <- narrow_pieces(column, term)
  }
  column$has_na <- FALSE
  ends <- piece_segments(column)
  is_first <- ends$low > c(-Inf, utils::head(ends$high, -1))
  width <- ends$high[c(is_first[-1], TRUE)] - ends$low[is_first]
  list(low = ends$low[is_first], width = width, before = cumsum(width) - width)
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
