# Random tables with every type of column.

column_makers <- list(
  function(n) rnorm(n) * 10^sample(-8:8, 1),
  function(n) round(rlnorm(n, 2, 2), sample(0:3, 1)),
  function(n) rexp(n) * (runif(n) < 0.2),
  function(n) ifelse(runif(n) < 0.1, -999, 0.25 * rpois(n, 30)),
  function(n) rpois(n, sample(c(1, 1000), 1)),
  function(n) rep(runif(1), n),
  function(n) rep(NA, n),
  function(n) runif(n) < 0.3,
  function(n) sample(c("a", "b c", "\u00fc"), n, TRUE),
  function(n) factor(sample(letters[1:12], n, TRUE), rev(letters)),
  function(n) ordered(sample(4, n, TRUE), 4:1),
  function(n) .Date(as.double(sample(2e4, n, TRUE))),
  function(n) .POSIXct(1.6e9 + runif(n, 0, 1e7), "America/New_York"),
  function(n) as.difftime(round(rexp(n), 1), units = "days"),
  function(n) {
    bit64::as.integer64("-4000000000000000000") + sample(1e4, n, TRUE)
  },
  function(n) haven::labelled(sample(3, n, TRUE), c(a = 1L, b = 2L, c = 3L))
)

random_table <- function(n = sample(c(2, 9, 40, 300), 1)) {
  force(n)
  columns <- lapply(sample(column_makers, sample(5, 1), TRUE), function(make) {
    x <- make(n)
    x[runif(n) < sample(c(0, 0, 0.3), 1)] <- NA
    x
  })
  if (runif(1) < 0.3) {
    columns <- c(columns, columns[1])
  }
  new_table(setNames(columns, paste("column", seq_along(columns))), n)
}
