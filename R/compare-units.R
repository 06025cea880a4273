# Comparing whole units: each link's counts, and what happens under a parent.

# A child's rows under one link, sorted by parent and time.
rows_under <- function(database, link, table) {
  sorted <- rows_in_order(database, link)
  sorted <- sorted[!is.na(link$at[sorted])]
  list(table = take_rows(table, sorted), at = link$at[sorted])
}

# A row for each of a table's: its columns, and summaries of all that hangs from
# it.
unit_table <- function(database, name, depth = 2) {
  cells <- unclass(counted_table(database, name))
  size <- nrow(database$tables[[name]])
  below <- Filter(
    function(link) link$parent == name && depth > 0,
    database$links
  )
  for (i in seq_along(below)) {
    rows <- rows_under(
      database,
      below[[i]],
      unit_table(database, below[[i]]$child, depth - 1)
    )
    for (j in seq_along(rows$table)) {
      summaries <- summarise_under(rows$table[[j]], rows$at, size)
      cells[paste(i, j, names(summaries))] <- summaries
    }
  }
  new_table(cells, size)
}

summarise_under <- function(x, at, size) {
  mean_of <- function(x, at) signif(mean_by(as.double(x), at, size), 7)
  later <- which(duplicated(at))
  first <- take_rows(list(x), match(seq_len(size), at))[[1]]
  if (is_category(x)) {
    codes <- match(unclass(x), unclass(x))
    return(list(
      first = first,
      changes = mean_of(codes[later] != codes[later - 1], at[later])
    ))
  }
  x <- as.double(unclass(x))
  means <- mean_of(x, at)
  list(
    first = first,
    mean = means,
    spread = mean_of(abs(x - means[at]), at),
    change = mean_of(abs(x[later] - x[later - 1]), at[later])
  )
}

# How each column of a child behaves under its parents.
measures_under <- function(database, link) {
  rows <- rows_under(
    database,
    link,
    database$tables[[link$child]][value_columns(database, link$child)]
  )
  sizes <- tabulate(link$at, nrow(database$tables[[link$parent]]))
  measures <- c(
    list(c(`mean size` = mean(sizes), `sd of size` = stats::sd(sizes))),
    lapply(rows$table, column_measures, rows$at)
  )
  stats::setNames(measures, c("", names(rows$table)))
}

column_measures <- function(x, at) {
  later <- which(duplicated(at))
  if (is_category(x)) {
    return(c(
      transitions = mean(
        unclass(x)[later] != unclass(x)[later - 1],
        na.rm = TRUE
      )
    ))
  }
  x <- as.double(unclass(x))
  correlation <- function(a, b) {
    if (sum(!is.na(x[a] + x[b])) < 3) {
      NA
    } else {
      suppressWarnings(stats::cor(x[a], x[b], use = "complete.obs"))
    }
  }
  lasts <- intersect(later, which(!duplicated(at, fromLast = TRUE)))
  known <- which(!is.na(x))
  within <- sum((x[known] - stats::ave(x[known], at[known]))^2) /
    sum(duplicated(at[known]))
  c(
    `share between` = 1 - within / stats::var(x[known]),
    `lag 1` = correlation(later, later - 1),
    `first to last` = correlation(lasts, match(at[lasts], at))
  )
}

# `databases` has `real`, `synthetic` and perhaps `holdout`.
unit_tables <- function(databases, name = top_table(databases$real)) {
  tables <- lapply(databases, unit_table, name)
  comparable_tables(tables$real, tables$synthetic, tables$holdout)
}

# How the rows under link `i` go together, how many there are, and whether any
# is an orphan. The `cardinality` is one less the largest gap between the
# distributions of counts.
link_statistics <- function(i, databases) {
  link <- databases$real$links[[i]]
  label <- in_table(link$child, paste(link$columns, collapse = "+"))
  measures <- lapply(databases, function(x) measures_under(x, x$links[[i]]))
  counts <- lapply(databases, function(x) count_rows(x, x$links[[i]]))
  shares <- lapply(counts, function(x) {
    cumsum(tabulate(x + 1, max(unlist(counts)) + 1)) / length(x)
  })
  sizes <- vapply(databases, function(x) nrow(x$tables[[top_table(x)]]), 1L)
  noise <- sqrt(sum(1 / sizes))
  columns <- rep(names(measures$real), lengths(measures$real))
  cardinality <- 1 - max(abs(shares$real - shares$synthetic))
  orphans <- databases$synthetic$links[[i]]$num_orphans %||% 0
  rbind(
    new_statistics(
      "unit",
      columns,
      link$child,
      unlist(lapply(measures$real, names)),
      unlist(measures$real),
      unlist(measures$synthetic),
      # Sizes are judged by their cardinality.
      ifelse(columns == "", Inf, noise)
    ),
    new_statistics("cardinality", label, label, label, 1, cardinality, noise),
    new_statistics("orphans", label, label, label, 0, orphans, 0)
  )
}

# Each private table's AUC, with its parents' columns. It takes one row of each
# unit, as a unit's own columns would give its other rows away.
table_aucs <- function(databases, run) {
  names <- Filter(
    function(name) ncol(joined_table(databases$real, name)) > 0,
    private_tables(databases$real)
  )
  auc_of <- function(name) {
    tables <- lapply(databases[1:2], function(x) {
      rows <- one_row_of_each(rev(owner_rows(x, name))[[1]])
      take_rows(joined_table(x, name), rows)
    })
    if (nrow(tables$synthetic) == 0) {
      return(NA_real_)
    }
    tables <- comparable_tables(tables$real, tables$synthetic, NULL)
    discriminator_auc(tables$real, tables$synthetic, run)
  }
  data.frame(table = names, auc = vapply(names, auc_of, 1, USE.NAMES = FALSE))
}
