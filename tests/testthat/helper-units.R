# Patients with a level of their own, who differ in how often they come.
clinic <- function(n = 200) {
  people <- data.frame(
    patient = sprintf("p%03d", seq_len(n)),
    arm = sample(c("a", "b"), n, TRUE),
    age = sample(30:80, n, TRUE),
    level = rnorm(n)
  )
  rows <- people[rep(seq_len(n), sample(2:7, n, TRUE)), ]
  rows$day <- ave(sample(10:60, nrow(rows), TRUE), rows$patient, FUN = cumsum)
  rows$score <- round(rows$level + rnorm(nrow(rows), sd = 0.6), 2)
  `row.names<-`(rows[names(rows) != "level"], NULL)
}

clinic_fit <- once(function() {
  table <- clinic()
  fit <- quick_fit(
    score ~ .,
    table,
    id = "patient",
    time = "day",
    num_trees = 2
  )
  list(table = table, fit = fit)
})

variance_between <- function(y, unit) {
  1 - summary(lm(y ~ factor(unit)))$sigma^2 / var(y)
}

# Readers borrow books, and never the same one twice. Adults take longer ones.
library_tables <- function(n = 150) {
  readers <- data.frame(
    id = seq_len(n),
    adult = runif(n) < 0.5,
    since = as.Date("2020-01-01") + sample(600, n, TRUE)
  )
  readers$loans <- rpois(n, 1 + 3 * readers$adult)
  books <- data.frame(
    code = sprintf("b%02d", 1:40),
    pages = 10L * sample(5:90, 40)
  )
  who <- rep(readers$id, readers$loans)
  what <- unlist(Map(
    function(count, adult) {
      sample(40, count, prob = books$pages^(4 * adult - 2))
    },
    readers$loans,
    readers$adult
  ))
  loans <- data.frame(
    reader = as.double(who),
    book = factor(books$code[what]),
    on = readers$since[who] + sample(200, length(who), TRUE)
  )
  list(readers = readers, books = books, loans = loans)
}

library_links <- list(loans$reader ~ readers$id, loans$book ~ books$code)

# The value in the row before, among those with the same keys.
row_before <- function(x, ...) {
  x[ave(seq_along(x), ..., FUN = function(i) c(NA, utils::head(i, -1)))]
}

draw_linked <- function(data, count, ...) {
  silently(simulate(quick_fit(data, ..., num_trees = 5), count))
}

# Meters that are read from where they stood, with a tariff on what was used.
meter_readings <- function(n = 120) {
  table <- data.frame(meter = rep(seq_len(n), each = 5), visit = 1:5)
  table$used <- round(rlnorm(5 * n, 4, 0.6), 1)
  table$to <- rep(sample(9000, n), each = 5) +
    ave(table$used, table$meter, FUN = cumsum)
  table$from <- round(table$to - table$used, 1)
  table$to <- round(table$to, 1)
  table
}

# Tickets that move along a board, and never back from "closed".
ticket_moves <- list(
  new = c("triaged", "closed"),
  triaged = c("working", "waiting"),
  waiting = c("working", "closed"),
  working = c("waiting", "review"),
  review = c("working", "closed")
)

ticket_log <- function(n = 200) {
  paths <- replicate(n, simplify = FALSE, {
    path <- "new"
    while (path[1] != "closed" && length(path) < 9) {
      path <- c(sample(ticket_moves[[path[1]]], 1), path)
    }
    rev(path)
  })
  log <- data.frame(
    ticket = rep(seq_len(n), lengths(paths)),
    status = unlist(paths)
  )
  cbind(log, day = ave(1 + rpois(nrow(log), 3), log$ticket, FUN = cumsum))
}
