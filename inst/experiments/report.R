# Turns the result files into the vignettes' tables.

experiment_path <- function(...) {
  system.file("experiments", ..., package = "nrgboost")
}

source(experiment_path("data.R"), local = TRUE)

read_results <- function(suite) {
  read.csv(experiment_path("results", paste0(suite, ".csv")))
}

# The values of one measure over all runs, for each of some data sets.
runs_of <- function(results, method, measure, data) {
  rows <- results[results$method == method & results$measure == measure, ]
  split(rows$value, factor(rows$data, data))
}

mean_of <- function(results, method, measure, data) {
  vapply(runs_of(results, method, measure, data), mean, numeric(1))
}

fixed <- function(x, digits = 3) {
  text <- formatC(x, format = "f", digits = digits, big.mark = ",")
  replace(text, is.na(x), "-")
}

method_names <- c(
  default = "nrgboost, defaults",
  independent = "nrgboost, the paper's start",
  response = "nrgboost, response model, fold 1",
  kl = "Density forest, `\"kl\"`, fold 1",
  ise = "Density forest, `\"ise\"`, fold 1",
  random = "Density forest, `\"random\"`, fold 1",
  ngboost = "NGBoost, fold 1",
  arf = "arf",
  arf_samples = "arf",
  xgboost = "XGBoost"
)

# A row for each method that has the measure, with a second one in brackets.
measured_rows <- function(results, measure, beside = NULL) {
  methods <- intersect(
    names(method_names),
    results$method[results$measure == measure]
  )
  rows <- t(vapply(
    methods,
    function(method) {
      first <- mean_of(results, method, measure, data_sets)
      if (is.null(beside)) {
        return(fixed(first))
      }
      second <- fixed(mean_of(results, method, beside, data_sets), 2)
      ifelse(is.na(first), "-", paste0(fixed(first), " (", second, ")"))
    },
    character(length(data_sets))
  ))
  `dimnames<-`(rows, list(method_names[methods], names(data_sets)))
}

quoted_rows <- function(number) {
  quoted <- read.csv(experiment_path("quoted.csv"))
  quoted <- quoted[quoted$table == number, ]
  rows <- fixed(as.matrix(quoted[data_sets]))
  `dimnames<-`(
    rows,
    list(paste0("*Quoted:* ", quoted$method), names(data_sets))
  )
}

show_table <- function(...) {
  rows <- rbind(...)
  knitr::kable(rows[, colSums(rows != "-") > 0, drop = FALSE], align = "r")
}
