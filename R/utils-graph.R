# Dependency graphs. A graph is a list that has, under each name, the names that
# it needs: `list(bmi = c("kg", "cm"), obese = "bmi")`. A name may stand twice.

# The `names`, and all that next_to(names) leads to from them, the nearest
# first.
reachable <- function(names, next_to) {
  open <- names
  while (length(open) > 0) {
    open <- setdiff(next_to(open), names)
    names <- c(names, open)
  }
  unique(names)
}

# The `names` and all that they need: from "obese", also "bmi", "kg" and "cm".
upstream_of <- function(graph, names) {
  reachable(names, function(open) unlist(graph[names(graph) %in% open]))
}

# The `names` and all that need them: from "kg", also "bmi" and "obese".
downstream_of <- function(graph, names) {
  reachable(names, function(open) {
    names(Filter(function(needs) any(needs %in% open), graph))
  })
}

# The graph's positions in layers, each of which needs only earlier ones. A
# layer has at most `size`, the first that are ready. If none is,
# on_circle(names) says which of those that are left go next, or raises an
# error.
graph_layers <- function(graph, on_circle, size = Inf) {
  left <- seq_along(graph)
  layers <- list()
  while (length(left) > 0) {
    waiting <- names(graph)[left]
    is_ready <- !vapply(
      graph[left],
      function(needs) any(needs %in% waiting),
      NA
    )
    layer <- left[if (any(is_ready)) is_ready else on_circle(waiting)]
    layer <- utils::head(layer, size)
    layers <- c(layers, list(layer))
    left <- setdiff(left, layer)
  }
  layers
}

graph_order <- function(...) unlist(graph_layers(...))
