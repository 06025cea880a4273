# The defaults on small real tables, and the same with one mechanism turned off.
#
#   Rscript sweep.R [variants] [tables from each package]

source("setup.R")
options(nrgboost.num_threads = 1)

# Each variant replaces some of the package's internal definitions.
with_setting <- function(...) {
  usual <- nrgboost:::complete_settings
  list(complete_settings = function(chosen, num_rows, num_columns) {
    modifyList(usual(chosen, num_rows, num_columns), list(...))
  })
}
variants <- list(
  default = list(),
  no_sharp_trees = list(start_terms = c("pair", "triples")),
  no_pair_term = list(start_terms = c("sharp", "triples")),
  no_interaction_trees = list(start_terms = c("sharp", "pair")),
  no_drift_check = list(trees_before_drift = function(model, ...) {
    length(model$trees)
  }),
  no_floor_on_trees = list(refit_num_trees = function(model, ...) {
    length(model$trees)
  }),
  flat_leaf_prior = with_setting(leaf_prior = 10)
)

with_variant <- function(definitions, code) {
  usual <- mget(as.character(names(definitions)), asNamespace("nrgboost"))
  assign_all <- function(values) {
    Map(assignInNamespace, names(values), values, "nrgboost")
  }
  on.exit(assign_all(usual))
  assign_all(definitions)
  code
}

suite_tables <- function() {
  paths <- c(
    "regression/yacht",
    "regression/energy",
    "imputation/airfoil",
    "imputation/german",
    "imputation/worldcup",
    "imputation/yeast"
  )
  lapply(setNames(paths, basename(paths)), function(path) {
    table <- read.csv(
      file.path(Sys.getenv("NRGBOOST_DATA"), paste0(path, ".csv.xz")),
      stringsAsFactors = TRUE
    )
    table[names(table) != "part"]
  })
}

# The out-of-bag AUC of a random forest that tells two tables apart.
forest_auc <- function(real, drawn) {
  both <- data.matrix(rbind(real, drawn))
  is_real <- seq_len(nrow(both)) <= nrow(real)
  forest <- ranger::ranger(
    x = replace(both, is.na(both), -1e30),
    y = factor(is_real),
    probability = TRUE,
    num.trees = 200,
    num.threads = 1
  )
  nrgboost:::area_under_curve(forest$predictions[, "TRUE"], is_real)
}

score_table <- function(table) {
  set.seed(1)
  table <- table[sample(nrow(table), min(nrow(table), 2000)), ]
  is_train <- seq_len(nrow(table)) <= 0.75 * nrow(table)
  fitting <- timed(nrgboost(table[is_train, ]))
  fit <- fitting$value
  test <- table[!is_train, ]
  densities <- predict(fit, test, type = "log_density", na = "state")
  c(
    faulty = NROW(fit$faults) > 0,
    auc = forest_auc(test, simulate(fit, nrow(test))),
    log_lik = mean(densities, trim = 0.02),
    cpu = fitting$cpu
  )
}

tables <- c(sweep_tables(as.integer(argument(2, 5))), suite_tables())
for (variant in argument(1, names(variants))) {
  for (name in names(tables)) {
    record(
      "sweep",
      variant,
      name,
      1,
      suppressMessages(suppressWarnings(with_variant(
        variants[[variant]],
        score_table(tables[[name]])
      )))
    )
  }
}
