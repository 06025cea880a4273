# The defaults on small real tables, and the same with one mechanism turned off.
#
# The results also have the variants that removed a mechanism for good: smaller
# trees, and the ramps of `column_share`, `p_refresh` and the most trees.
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
  flat_leaf_prior = with_setting(leaf_prior = 10),
  flat_shrinkage = with_setting(shrinkage = 0.25)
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

# A package's data set with plain columns and up to 2,000 rows, or NULL if it is
# too small or too wide.
read_table <- function(item, package) {
  found <- new.env()
  data(
    list = sub(".*[(](.*)[)]", "\\1", item),
    package = package,
    envir = found
  )
  table <- found[[sub(" .*", "", item)]]
  if (!is.data.frame(table) || nrow(table) < 200 || ncol(table) > 30) {
    return(NULL)
  }
  is_plain <- function(x) {
    is.null(dim(x)) && (is.numeric(x) || length(unique(x)) <= 40)
  }
  columns <- lapply(Filter(is_plain, table), function(x) {
    if (is.numeric(x)) c(x) else factor(x)
  })
  if (length(columns) >= 5) as.data.frame(columns)
}

package_tables <- function(package, count) {
  set.seed(1)
  items <- sample(sort(
    data(package = package)$results[, "Item"],
    method = "radix"
  ))
  tables <- list()
  for (item in items) {
    if (length(tables) < count) {
      tables[[sub(" .*", "", item)]] <- read_table(item, package)
    }
  }
  tables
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

packages <- c("MASS", "survival", "modeldata", "wooldridge")
tables <- c(
  do.call(c, lapply(packages, package_tables, as.integer(argument(2, 5)))),
  suite_tables()
)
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
