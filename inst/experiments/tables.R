# Tables from R packages.

package_data <- function(package, name, file = name) {
  found <- new.env()
  data(list = file, package = package, envir = found)
  found[[name]]
}

# The complete rows of a `source`: its package, its data set and the column to
# predict, which comes last. Columns that only name rows are left out.
complete_table <- function(source) {
  table <- droplevels(na.omit(as.data.frame(package_data(
    source[1],
    source[2]
  ))))
  labels <- c("ID", "Make", "Model", "sample", "dataset")
  table[c(setdiff(names(table), c(source[3], labels)), source[3])]
}

# A package's data set with plain columns, or NULL if it is
# too small or too wide.
read_table <- function(item, package) {
  table <- package_data(
    package,
    sub(" .*", "", item),
    sub(".*[(](.*)[)]", "\\1", item)
  )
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

sweep_tables <- function(count) {
  packages <- c("MASS", "survival", "modeldata", "wooldridge")
  do.call(c, lapply(packages, package_tables, count))
}

panel <- function(num_units, length) {
  unit <- rep(seq_len(num_units), each = length)
  size <- length(unit)
  level <- rnorm(num_units)[unit]
  data.frame(
    unit,
    arm = factor(sample(3, num_units, TRUE))[unit],
    age = sample(20:80, num_units, TRUE)[unit],
    day = ave(sample(30, size, TRUE), unit, FUN = cumsum),
    score = round(level + rnorm(size), 2),
    cost = round(rlnorm(size, level / 2), 2),
    state = cut(level + rlogis(size), c(-Inf, -1, 1, Inf), letters[1:3])
  )
}
