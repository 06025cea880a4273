# Saves small models of the present format, with their answers, for the tests.
# Run it once for each format: the file is never made again after a release.

library(nrgboost)
set.seed(1)
small <- nrg_control(num_model_samples = 256)
rows <- iris[c(1:3, 51:53, 101:103), ]
models <- list(
  plain = nrgboost(iris, num_trees = 3, control = small),
  response = nrgboost(Species ~ ., iris, num_trees = 3, control = small)
)
asked <- list(
  list(model = "plain", args = list(target = "Petal.Width")),
  list(model = "plain", args = list(type = "energy")),
  list(model = "response", args = list(type = "prob"))
)
cases <- lapply(asked, function(case) {
  answer <- do.call(predict, c(list(models[[case$model]], rows), case$args))
  c(case, list(answer = answer))
})

months <- data.frame(account = rep(1:40, each = 3), month = 1:3)
months$close <- round(rnorm(120, 500, 100))
months$open <- ifelse(months$month == 1, 0, c(0, months$close[-120]))
units <- nrgboost(
  close ~ .,
  months,
  id = "account",
  time = "month",
  num_trees = 1,
  control = small
)
shop <- list(
  orders = data.frame(id = 1:40),
  goods = data.frame(code = 1:5, price = c(2, 3, 5, 8, 13)),
  lines = data.frame(order = rep(1:40, 2), good = sample(5, 80, TRUE))
)
shop$lines$paid <- shop$goods$price[shop$lines$good]
shop$orders$total <- c(rowsum(shop$lines$paid, shop$lines$order))
links <- list(lines$order ~ orders$id, lines$good ~ goods$code)
database <- nrgboost(
  shop,
  links = links,
  public = "goods",
  num_trees = 1,
  control = small
)
linked <- list(
  list(
    model = units,
    classes = rapply(months, class, how = "list"),
    rows = months[1:6, ],
    answer = predict(units, months[1:6, ]),
    log_lik = c(logLik(units, months[1:6, ]))
  ),
  list(model = database, classes = rapply(shop, class, how = "list"))
)
saveRDS(
  list(models = models, rows = rows, cases = cases, linked = linked),
  sprintf("tests/testthat/fixtures/format-%d.rds", models$plain$format),
  compress = "xz"
)
