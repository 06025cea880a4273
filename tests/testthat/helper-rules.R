# Each makes two or three columns, and says which rows of them are possible.
planted_rules <- list(
  product = function(n) {
    table <- data.frame(
      price = round(runif(n, 5, 90), 2),
      count = sample(9, n, TRUE)
    )
    list(transform(table, total = price * count), function(d) {
      abs(d$total - d$price * d$count) < 0.006
    })
  },
  sum = function(n) {
    table <- data.frame(net = round(rlnorm(n, 6)), tax = round(rlnorm(n, 5)))
    list(transform(table, gross = net + tax + 10), function(d) {
      d$gross == d$net + d$tax + 10
    })
  },
  ratio = function(n) {
    table <- data.frame(
      kg = round(rnorm(n, 75, 12), 1),
      cm = round(rnorm(n, 170, 9))
    )
    list(transform(table, bmi = round(kg / (cm / 100)^2, 1)), function(d) {
      abs(d$bmi - d$kg / (d$cm / 100)^2) < 0.06
    })
  },
  band = function(n) {
    age <- sample(18:85, n, TRUE)
    list(data.frame(age, band = cut(age, c(0, 29, 49, 64, 99))), function(d) {
      d$band == cut(d$age, c(0, 29, 49, 64, 99))
    })
  },
  year = function(n) {
    day <- as.Date("2010-01-01") + sample(3000, n)
    list(data.frame(day, year = as.integer(format(day, "%Y"))), function(d) {
      d$year == format(d$day, "%Y")
    })
  },
  stay = function(n) {
    start <- .POSIXct(1.7e9 + sample(3e7, n), "UTC")
    list(
      data.frame(start, end = start + sample(60:7200, n, TRUE)),
      function(d) d$end > d$start & d$end <= d$start + 9000
    )
  },
  order = function(n) {
    tries <- rpois(n, 12)
    list(data.frame(tries, wins = rbinom(n, tries, runif(n)^0.4)), function(d) {
      d$wins <= d$tries
    })
  },
  skip = function(n) {
    smokes <- sample(c("never", "once", "now"), n, TRUE)
    list(
      data.frame(smokes, daily = ifelse(smokes == "now", rpois(n, 14) + 1, -8)),
      function(d) (d$daily == -8) == (d$smokes != "now")
    )
  },
  discount = function(n) {
    table <- data.frame(
      list_price = round(runif(n, 5, 90), 2),
      off = sample(0:2 / 10, n, TRUE)
    )
    list(
      transform(table, paid = round(list_price * (1 - off), 2)),
      function(d) abs(d$paid - d$list_price * (1 - d$off)) < 0.006
    )
  },
  digit = function(n) {
    code <- sample(1000:9999, n, TRUE)
    list(data.frame(code, last = code %% 10L), function(d) {
      d$last == d$code %% 10
    })
  },
  workday = function(n) {
    days <- as.Date("2021-01-04") + 0:1399
    list(
      data.frame(opened = sample(days[format(days, "%u") < "6"], n)),
      function(d) format(d$opened, "%u") < "6"
    )
  }
)

# These take over three columns, or rows enough for each key.
planted_sets <- list(
  fare = function(n) {
    fares <- matrix(round(runif(20, 2, 30), 1), 4)
    table <- data.frame(zone = sample(4, n, TRUE), line = sample(5, n, TRUE))
    list(cbind(table, fare = fares[as.matrix(table)]), function(d) {
      d$fare == fares[cbind(d$zone, d$line)]
    })
  },
  ranks = function(n) {
    ranks <- t(replicate(n, rank(rnorm(5, 1:5 / 3))))
    list(data.frame(rank = ranks), function(d) {
      apply(d[paste0("rank.", 1:5)], 1, anyDuplicated, incomparables = NA) == 0
    })
  }
)
