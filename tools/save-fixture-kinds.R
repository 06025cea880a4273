# Saves a small model of each kind that save-fixture.R lacks, with its exact
# answers. Run it once for each format, with that format's release installed.

library(nrgboost)
set.seed(1)
small <- function(...) {
  nrgboost(..., num_trees = 1, control = nrg_control(num_model_samples = 256))
}
kind <- function(model, data, target = NULL) {
  rows <- if (!is.null(target)) head(data)
  list(
    model = model,
    classes = rapply(data, class, how = "list"),
    rows = rows,
    log_lik = if (!is.null(target)) c(logLik(model, rows)),
    target = target,
    answer = if (!is.null(target)) predict(model, rows, target)
  )
}

flowers <- iris[c("Species", "Petal.Width")]
domain <- list(Species = levels(iris$Species), Petal.Width = c(0, 3))

pupils <- data.frame(school = rep(1:20, each = 6), class = rep(1:40, each = 3))
pupils$fee <- round(runif(20, 100, 200))[pupils$school]
pupils$mark <- round(rnorm(40)[pupils$class] + rnorm(120), 1)

staff <- data.frame(id = 1:60, boss = c(NA, 1L + 0:58 %/% 4L))
staff$pay <- round(rlnorm(60, 3))

calls <- data.frame(day = as.Date("2020-01-01") + sample(200, 300, TRUE))
calls$wait <- rpois(300, ifelse(format(calls$day, "%u") > "5", 9, 2))

bills <- data.frame(net = sample(20:90, 200, TRUE), tip = sample(9, 200, TRUE))
bills$paid <- bills$net + bills$tip
bills$paid[1:10] <- 0L
bills$by_card <- runif(200) < 0.5
bills$fee <- ifelse(bills$by_card, sample(3, 200, TRUE), NA)

kinds <- list(
  private = kind(
    nrgboost(flowers, privacy = nrg_privacy(3, domain = domain)),
    flowers,
    "Petal.Width"
  ),
  nested = kind(small(pupils, id = c("school", "class")), pupils),
  self_linked = kind(
    small(list(staff = staff), links = list(staff$boss ~ staff$id)),
    list(staff = staff)
  ),
  calendar = kind(small(calls), calls, "wait"),
  rules = kind(small(bills), bills, "paid"),
  forest = kind(density_forest(flowers, num_trees = 2), flowers, "Petal.Width")
)
format <- kinds$forest$model$format
saveRDS(
  kinds,
  sprintf("tests/testthat/fixtures/format-%d-kinds.rds", format),
  compress = "xz"
)
