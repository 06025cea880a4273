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
  data.frame(
    table = link$child,
    column = rep(c("", names(rows$table)), lengths(measures)),
    measure = unlist(lapply(measures, names), use.names = FALSE),
    value = unlist(measures, use.names = FALSE)
  )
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

linked_report <- function(databases, run) {
  real <- databases$real
  private <- Filter(
    function(i) !real$links[[i]]$child %in% real$public,
    seq_along(real$links)
  )
  units <- lapply(private, function(i) {
    both <- lapply(databases[1:2], function(database) {
      measures_under(database, database$links[[i]])
    })
    cbind(
      both$real[1:3],
      real = both$real$value,
      synthetic = both$synthetic$value
    )
  })
  links <- lapply(private, function(i) {
    compare_link(lapply(databases[1:2], function(x) {
      c(x$links[[i]], size = nrow(x$tables[[x$links[[i]]$parent]]))
    }))
  })
  names <- Filter(
    function(name) ncol(joined_table(real, name)) > 0,
    setdiff(names(real$tables), real$public)
  )
  aucs <- vapply(
    names,
    function(name) {
      tables <- lapply(databases[1:2], joined_table, name)
      if (nrow(tables[[2]]) == 0) {
        return(NA_real_)
      }
      tables <- comparable_tables(tables[[1]], tables[[2]], NULL)
      apart_auc(
        tables,
        lapply(databases[1:2], function(x) rev(owner_rows(x, name))[[1]]),
        run
      )
    },
    1
  )
  whole <- unit_tables(databases)
  c(
    copying_report(whole, run),
    list(
      units = do.call(rbind, units),
      links = do.call(rbind, links),
      tables = data.frame(table = names, auc = unname(aucs)),
      auc = discriminator_auc(whole$real, whole$synthetic, run),
      faults = database_faults(real, databases$synthetic),
      num_rows = vapply(whole, nrow, 1L)
    )
  )
}

# On one row of each unit, as a unit's own columns would give its others away.
apart_auc <- function(tables, tops, run) {
  rows <- lapply(tops, one_row_of_each)
  discriminator_auc(
    take_rows(tables$real, rows[[1]]),
    take_rows(tables$synthetic, rows[[2]]),
    run
  )
}

# `cardinality` is one less the largest gap between the distributions of counts.
compare_link <- function(links) {
  counts <- lapply(links, function(link) tabulate(link$at, link$size))
  shares <- lapply(counts, function(x) {
    cumsum(tabulate(x + 1, max(unlist(counts)) + 1)) / length(x)
  })
  data.frame(
    link = in_table(
      links$real$child,
      paste(links$real$columns, collapse = "+")
    ),
    cardinality = 1 - max(abs(shares[[1]] - shares[[2]])),
    orphans = links$synthetic$num_orphans %||% 0
  )
}

# A gap in a share or a correlation that matters, beyond three standard errors.
units_flag <- function(report) {
  units <- report$units[report$units$column != "", ]
  noise <- sqrt(sum(1 / report$num_rows[1:2]))
  off <- which(abs(units$real - units$synthetic) > 0.1 + 3 * noise)
  is_off <- report$links$cardinality < 0.95 - 1.5 * noise
  flags <- c(
    if (length(off) > 0) {
      paste0(
        "Rows of a unit go together differently in ",
        ticked(unique(units$column[off])),
        "."
      )
    },
    if (any(is_off)) {
      paste0(
        "The numbers of rows differ for ",
        ticked(report$links$link[is_off]),
        "."
      )
    },
    if (any(report$links$orphans > 0)) {
      paste0(
        "Some rows are orphans in ",
        ticked(report$links$link[report$links$orphans > 0]),
        "."
      )
    }
  )
  if (length(flags) > 0) paste(flags, collapse = " ")
}
