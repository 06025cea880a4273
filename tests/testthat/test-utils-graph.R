test_that("a graph's walks agree with the powers of its matrix", {
  withr::local_seed(1)
  for (trial in 1:20) {
    nodes <- sample(letters, 8)
    needs <- lower.tri(diag(8)) & runif(64) < 0.3
    graph <- setNames(lapply(1:8, function(i) nodes[needs[i, ]]), nodes)
    reaches <- Reduce(`%*%`, rep(list(needs + diag(8)), 8)) > 0
    graph <- sample(graph)
    for (i in 1:8) {
      expect_setequal(upstream_of(graph, nodes[i]), nodes[reaches[i, ]])
      expect_setequal(downstream_of(graph, nodes[i]), nodes[reaches[, i]])
    }
    places <- match(nodes, names(graph)[graph_order(graph, stop)])
    expect_true(all(outer(places, places, ">")[needs]))
  }
})

test_that("a circle is left to the caller", {
  graph <- list(c = "a", a = "b", b = "a", d = "x")
  expect_identical(
    graph_layers(graph, function(names) names == "a"),
    list(4L, 2L, c(1L, 3L))
  )
  expect_error(graph_layers(graph, function(names) stop(names)), "cab")
})
