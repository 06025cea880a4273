# What a data steward relies on: effects, the copying index, the cost of
# protection, survey intervals, privacy and large databases.
#
#   Rscript stewards.R [effects|copying|cost|surveys|privacy|engine]

source("setup.R")
options(nrgboost.num_threads = 1)

quietly <- function(code) suppressMessages(suppressWarnings(code))

# Three effects of about five standard errors, beside `width` unrelated columns.
trial <- function(kind, size, width) {
  table <- data.frame(
    t = rbinom(size, 1, 0.5),
    a = rnorm(size),
    b = rnorm(size)
  )
  table <- round(cbind(table, u = matrix(rnorm(size * width), size, width)), 2)
  score <- 5 / sqrt(size) * (2 * table$t - 1 + table$a + table$b)
  if (kind == "cox") {
    lived <- rexp(size, exp(1.3 * score) / 300)
    followed <- runif(size, 0, 900)
    return(cbind(
      table,
      time = ceiling(pmin(lived, followed)),
      died = lived < followed
    ))
  }
  table$y <- switch(
    kind,
    gaussian = round(score + rnorm(size), 2),
    binomial = rbinom(size, 1, plogis(2.3 * score)),
    poisson = rpois(size, 2 * exp(0.7 * score))
  )
  table
}

model_of <- function(kind, table) {
  if (kind == "cox") {
    survival::coxph(survival::Surv(time, died) ~ t + a + b, table)
  } else {
    glm(y ~ t + a + b, kind, table)
  }
}

# The names of those that the data shows at four or more standard errors.
clear_effects <- function(model) {
  scores <- coef(model) / sqrt(diag(vcov(model)))
  names(which(scores[c("t", "a", "b")] >= 4))
}

effects_kept <- function(size, width) {
  vapply(
    c("gaussian", "binomial", "poisson", "cox"),
    function(kind) {
      repeat {
        table <- trial(kind, size, width)
        real <- model_of(kind, table)
        clear <- clear_effects(real)
        if (length(clear) > 0) break
      }
      drawn <- quietly(nrg_syn(table, k = 10 * size))$syn
      mean((coef(model_of(kind, drawn)) / coef(real))[clear])
    },
    1
  )
}

# The copying index by its definition: against `fresh` rows, as many as `real`.
true_copying <- function(drawn, real, fresh) {
  gaps <- function(x, y, seen) {
    if (is.numeric(x)) {
      abs(outer(ecdf(seen)(x), ecdf(seen)(y), "-"))
    } else {
      outer(as.character(x), as.character(y), "!=")
    }
  }
  nearest <- function(rows) {
    distances <- Reduce(`+`, Map(gaps, drawn, rows, real))
    distances[cbind(seq_len(nrow(drawn)), max.col(-distances, "first"))]
  }
  to_real <- nearest(real)
  mean(vapply(
    fresh,
    function(rows) mean(sign(round(nearest(rows) - to_real, 9))),
    1
  ))
}

factor_table <- function(size, num_numbers, num_grades) {
  common <- rnorm(size)
  noise <- function(count) matrix(rnorm(size * count), size, count)
  grades <- 0.8 * common + 0.6 * noise(num_grades)
  grades[] <- letters[1 + findInterval(grades, qnorm(1:5 / 6))]
  numbers <- round(exp(3 + 0.4 * common + 0.3 * noise(num_numbers)), 1)
  data.frame(a = numbers, g = grades)
}

copying_run <- function(run) {
  shape <- list(c(3, 2), c(7, 7), c(0, 12), c(10, 0), c(5, 3))[[run %% 5 + 1]]
  size <- c(200, 300, 500, 1000)[run %% 4 + 1]
  fresh <- function() factor_table(size, shape[1], shape[2])
  by_person <- identity
  if (run > 20) {
    fresh <- function() {
      people <- factor_table(size / 2, 1 + run %% 3, 2)
      who <- rep(seq_len(size / 2), each = 3)
      y <- round(
        log(people[who, 1]) + rnorm(size / 2)[who] + rnorm(length(who)),
        2
      )
      data.frame(who, wave = 1:3, people[who, ], y)
    }
    by_person <- function(rows) {
      own <- setdiff(names(rows), c("who", "wave", "y"))
      cbind(
        rows[rows$wave == 1, own],
        y = matrix(rows$y, ncol = 3, byrow = TRUE)
      )
    }
  }
  real <- fresh()
  release <- quietly(nrg_syn(
    real,
    k = 800,
    id = if (run > 20) "who",
    time = if (run > 20) "wave"
  ))
  others <- replicate(4, by_person(fresh()), simplify = FALSE)
  c(
    printed = release$checks$copying,
    true = true_copying(by_person(release$syn), by_person(real), others),
    warned = "copying" %in% names(release$checks$flags)
  )
}

# Half of a table is released, and the other half judges the release.
cost_run <- function(table, synthesise) {
  table <- table[sample(nrow(table), min(nrow(table), 1500)), ]
  # We make identifiers up, which is no loss.
  table <- table[!names(table) %in% c("id", "pid")]
  is_seen <- seq_len(nrow(table)) %% 2 == 0
  drawn <- quietly(synthesise(table[is_seen, ]))$syn
  report <- function(...) {
    quietly(nrg_compare(..., rules = nrg_rules(detect = FALSE)))
  }
  c(
    auc = report(table[!is_seen, ], drawn)$auc,
    copying = report(table[is_seen, ], drawn, table[!is_seen, ])$copying_index
  )
}

# Six strata of 15 clusters of 8, with weights that go with the outcome. The
# population's mean is 0.7 and its slope 0.5.
survey_run <- function() {
  stratum <- rep(1:6, each = 120)
  cluster <- rep(1:90, each = 8)
  x <- round(rnorm(90, 0, 0.5)[cluster] + rnorm(720), 2)
  levels <- (1:6) * 0.7 * 21 / 91
  y <- round(
    levels[stratum] + 0.5 * x + rnorm(90, 0, 0.5)[cluster] + rnorm(720),
    2
  )
  weight <- round(100 * stratum * runif(720, 0.7, 1.3))
  table <- data.frame(stratum, cluster, weight, x, y)
  real <- survey::svydesign(
    ~cluster,
    strata = ~stratum,
    weights = ~weight,
    data = table
  )
  release <- quietly(nrg_syn(real))
  pool <- function(code) summary(do.call(with, list(release, code)))
  pooled <- rbind(
    pool(quote(survey::svymean(~y, design))),
    pool(quote(survey::svyglm(y ~ x, design)))[2, ]
  )
  errors <- c(
    survey::SE(survey::svymean(~y, real)),
    survey::SE(survey::svyglm(y ~ x, real))[2]
  )
  c(
    covers = pooled$conf.low < c(0.7, 0.5) & pooled$conf.high > c(0.7, 0.5),
    width = pooled$std.error / unname(errors)
  )
}

nhanes_overlap <- function() {
  columns <- c("Diabetes", "Age", "Gender", "Race1", "BMI", "Poverty")
  table <- as.data.frame(NHANES::NHANESraw)
  names(table) <- sub("^Sex$", "Gender", names(table))
  table <- table[
    table$SurveyYr == "2011_12" & table$Age >= 20 & table$WTMEC2YR > 0,
  ]
  real <- survey::svydesign(
    ~SDMVPSU,
    strata = ~SDMVSTRA,
    weights = ~WTMEC2YR,
    data = table[c(columns, "SDMVPSU", "SDMVSTRA", "WTMEC2YR")],
    nest = TRUE
  )
  interval <- function(design) {
    model <- reformulate(columns[-1], columns[1])
    confint.default(survey::svyglm(model, design, family = quasibinomial))
  }
  a <- interval(real)
  shared <- function(b) pmin(a[, 2], b[, 2]) - pmax(a[, 1], b[, 1])
  overlap <- function(b) {
    mean(shared(b) / (a[, 2] - a[, 1]) + shared(b) / (b[, 2] - b[, 1])) / 2
  }
  each <- lapply(quietly(nrg_syn(real, m = 5))$syn, interval)
  c(one = mean(vapply(each, overlap, 1)), five = overlap(Reduce(`+`, each) / 5))
}

read_shared <- function(...) {
  read.csv(file.path(Sys.getenv("NRGBOOST_DATA"), ...), check.names = FALSE)
}

# The mean L1 distance over all sets of three columns, with the domain given.
private_error <- function(name, epsilon, copies = 1) {
  domain <- read_shared("private", paste0(name, "-domain.csv"))
  real <- read_shared("private", paste0(name, ".csv.xz"))[domain$column]
  real[] <- Map(
    function(x, size, ordered) factor(x, seq_len(size) - 1, ordered = ordered),
    real,
    domain$size,
    domain$ordered
  )
  privacy <- nrg_privacy(epsilon, domain = lapply(real, levels))
  many <- list2DF(lapply(real, rep, copies))
  made <- timed(quietly(nrg_syn(many, k = nrow(real), privacy = privacy))$syn)
  shares <- function(columns) {
    cell <- Reduce(
      function(cell, x) cell * nlevels(x) + as.integer(x) - 1,
      columns,
      0
    )
    tabulate(cell + 1, prod(vapply(columns, nlevels, 1))) / length(cell)
  }
  gap <- function(set) sum(abs(shares(real[set]) - shares(made$value[set])))
  c(error = mean(combn(names(real), 3, gap)), cpu = made$cpu, mb = peak_mb())
}

# XGBoost learns from a release with no domain, and is tested on real rows.
private_auc <- function() {
  table <- read_shared("synthesis", "adult.csv.xz")
  target <- names(table)[ncol(table)]
  is_test <- seq_len(nrow(table)) %% 3 == 0
  drawn <- quietly(nrg_syn(table[!is_test, ], privacy = nrg_privacy(1)))$syn
  both <- rbind(drawn, table[is_test, ])
  both[] <- lapply(both, function(x) {
    if (is.character(x)) addNA(factor(x), TRUE) else x
  })
  x <- data.matrix(both[names(both) != target])
  y <- both[[target]] == names(which.min(table(table[[target]])))
  is_drawn <- seq_along(y) <= nrow(drawn)
  data <- xgboost::xgb.DMatrix(
    x[is_drawn, ],
    label = y[is_drawn] %in% TRUE,
    nthread = 1
  )
  booster <- xgboost::xgb.train(
    list(objective = "binary:logistic", nthread = 1),
    data,
    100
  )
  ranks <- rank(predict(booster, x[!is_drawn, ]))
  y <- y[!is_drawn]
  c(auc = (mean(ranks[y]) - (sum(y) + 1) / 2) / sum(!y))
}

# Customers with ten orders each, from a DuckDB file to Parquet.
engine_run <- function(num_rows, workers = 1) {
  con <- DBI::dbConnect(
    duckdb::duckdb(),
    tempfile(),
    config = list(memory_limit = "400MB")
  )
  on.exit(DBI::dbDisconnect(con))
  make <- function(...) DBI::dbExecute(con, sprintf(...))
  make(
    "CREATE TABLE people AS SELECT range::INT AS id,
      (20 + hash(range) %% 60)::INT AS age FROM range(%.0f)",
    num_rows / 10
  )
  make(
    "CREATE TABLE orders AS SELECT id AS who,
      round(exp(random() + age / 40), 2) AS paid FROM people, range(10)"
  )
  future::plan(list(future::sequential, future::multisession)[min(workers, 2)])
  gc(reset = TRUE)
  seconds <- system.time({
    release <- quietly(nrg_syn(
      con,
      links = orders$who ~ people$id,
      into = tempfile(),
      future = workers > 1
    ))
  })[["elapsed"]]
  c(
    seconds = seconds,
    rows = nrow(release$syn$orders),
    r_mb = sum(gc()[, 6]),
    mb = peak_mb()
  )
}

run <- function(method, data, seed, code) {
  set.seed(seed)
  record("stewards", method, data, seed, code)
}

experiments <- list(
  effects = function() {
    runs <- expand.grid(width = c(0, 8, 30), size = c(200, 600, 2000), k = 1:4)
    for (x in split(runs, seq_len(nrow(runs)))) {
      name <- paste0(x$size, "x", x$width)
      run("effects", name, x$k, effects_kept(x$size, x$width))
    }
  },
  copying = function() {
    for (k in 1:30) {
      run("copying", if (k > 20) "panel" else "table", k, copying_run(k))
    }
  },
  cost = function() {
    tables <- sweep_tables(5)
    rival <- function(table) synthpop::syn(table, print.flag = FALSE)
    for (name in names(tables)) {
      run(
        "cost",
        name,
        1,
        c(
          nrgboost = cost_run(tables[[name]], nrg_syn),
          # synthpop stops with an error on some tables.
          synthpop = tryCatch(
            cost_run(tables[[name]], rival),
            error = function(e) c(auc = NA, copying = NA)
          )
        )
      )
    }
  },
  surveys = function() {
    run("design", "NHANES", 1, nhanes_overlap())
    for (seed in 1:100) {
      run("design", "simulated", seed, survey_run())
    }
  },
  privacy = function() {
    for (epsilon in c(1, 0.3, 3, 10)) {
      run(
        paste("epsilon", epsilon),
        "adult",
        1,
        private_error("adult", epsilon)
      )
    }
    run("epsilon 1", "adult x 10", 1, private_error("adult", 1, 10))
    for (seed in 1:5) {
      run("epsilon 1", "acs", seed, private_error("acs-national", 1))
      run("epsilon 1", "titanic", seed, private_error("titanic", 1))
    }
    run("epsilon 1", "raw adult", 1, private_auc())
  },
  engine = function() {
    run("one worker", "2e6", 1, engine_run(2e6))
    run("one worker", "2e7", 1, engine_run(2e7))
    run("two workers", "2e6", 1, engine_run(2e6, 2))
  }
)

for (name in argument(1, names(experiments))) {
  experiments[[name]]()
}
