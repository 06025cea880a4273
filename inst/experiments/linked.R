# Panels and databases, with default settings. A fifth of the units are held out
# for the copying index.
#
#   Rscript linked.R [generators] [data]
#
# The databases are folders under `linked` in NRGBOOST_DATA, each with a file
# for each table, and a `links.csv` of child, column, parent, key and time.

source("setup.R")
internal <- asNamespace("nrgboost")

households <- function() {
  table <- package_data("laeken", "eusilc")
  table[names(table) != "rb030"]
}

read_folder <- function(name) {
  folder <- file.path(Sys.getenv("NRGBOOST_DATA"), "linked", name)
  links <- read.csv(file.path(folder, "links.csv"), colClasses = "character")
  read <- function(table) {
    table <- read.csv(
      file.path(folder, paste0(table, ".csv.xz")),
      stringsAsFactors = TRUE
    )
    table[names(table) == "Date"] <- lapply(
      table[names(table) == "Date"],
      as.Date
    )
    table
  }
  timed <- links[links$time != "", ]
  list(
    data = lapply(setNames(nm = union(links$parent, links$child)), read),
    links = lapply(
      do.call(sprintf, c("%s$%s ~ %s$%s", unname(links[1:4]))),
      as.formula
    ),
    time = if (nrow(timed) > 0) setNames(timed$time, timed$child)
  )
}

load_case <- function(name) {
  switch(
    name,
    wagepan = list(data = wooldridge::wagepan, id = "nr", time = "year"),
    pbcseq = list(data = survival::pbcseq, id = "id", time = "day"),
    eusilc = list(data = households(), id = "db030"),
    read_folder(name)
  )
}

split_units <- function(case) {
  if (!is.null(case$id)) {
    ids <- case$data[[case$id]]
    return(split(
      case$data,
      ids %in% sample(unique(ids), length(unique(ids)) / 5)
    ))
  }
  database <- internal$read_database(case$data, case$links, case$time, NULL)
  units <- seq_len(nrow(case$data[[1]]))
  lapply(split(units, sample(units) <= length(units) / 5), function(rows) {
    internal$database_rows(database, rows)$tables
  })
}

generators <- list(
  nrgboost = function(data, structure) {
    fit <- do.call(nrgboost, c(list(data), structure))
    simulate(fit, nobs(fit))
  },
  flexsynth = function(data, structure) {
    nesting <- reformulate(paste(
      c(structure$id, structure$time),
      collapse = "/"
    ))
    flexsynth::synth(data, nesting)$syn
  }
)

measure <- function(case, generate) {
  parts <- split_units(case)
  structure <- case[names(case) != "data"]
  drawing <- timed(generate(parts[[1]], structure))
  report <- do.call(
    nrg_compare,
    c(list(parts[[1]], drawing$value, parts[[2]]), structure)
  )
  gaps <- tapply(
    abs(report$units$real - report$units$synthetic),
    report$units$measure,
    median,
    na.rm = TRUE
  )
  c(
    units = report$num_rows[["real"]],
    auc = report$auc,
    copying = report$copying_index,
    cardinality = mean(report$links$cardinality),
    orphans = sum(report$links$orphans),
    between = unname(gaps["share between"]),
    lag = unname(gaps["lag 1"]),
    cpu = drawing$cpu
  )
}

# With a few hundred units, one split is a noisy guide to copying.
num_splits <- c(
  pbcseq = 5,
  wagepan = 3,
  eusilc = 1,
  rossmann = 1,
  biodegradability = 1,
  baseball = 1,
  walmart = 3
)
for (name in argument(2, names(num_splits))) {
  case <- load_case(name)
  for (method in argument(1, names(generators))) {
    # flexsynth is compared on the panels.
    for (split in seq_len(
      num_splits[[name]] * (method == "nrgboost" || !is.null(case$id))
    )) {
      set.seed(split)
      try(record(
        "linked",
        method,
        name,
        split,
        suppressWarnings(measure(case, generators[[method]]))
      ))
    }
  }
}
