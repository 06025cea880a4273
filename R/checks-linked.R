# Comparing two databases of one schema: each table, each link's counts, and
# what happens under a parent.

# A table's own columns, and its number of rows under each link to it.
counted_table <- function(database, name) {
  table <- database$tables[[name]]
  below <- Filter(function(link) link$parent == name, database$links)
  counts <- lapply(below, function(link) tabulate(link$at, nrow(table)))
  names(counts) <- vapply(
    below,
    function(link) paste0("rows of ", in_table(link$child, link$columns[1])),
    ""
  )
  new_table(c(table[value_columns(database, name)], counts), nrow(table))
}

# With its parents' columns, so that relations across links are within rows.
joined_table <- function(
  database,
  name,
  links = links_from(database$links, name)
) {
  table <- counted_table(database, name)
  cells <- unclass(table)
  for (link in links) {
    parent <- take_rows(
      database$tables[[link$parent]][value_columns(database, link$parent)],
      link$at
    )
    if (is.null(database$flat)) {
      names(parent) <- in_table(link$parent, names(parent))
    }
    cells <- c(cells, parent)
  }
  new_table(
    stats::setNames(cells, make.unique(as.character(names(cells)))),
    nrow(table)
  )
}

# As find_faults(), over every private table. Rows of one unit are not
# independent, so one row of each stands for it.
linked_faults <- function(real, drawn, weights = NULL) {
  faults <- lapply(setdiff(names(real$tables), real$public), function(name) {
    # A second private parent has few rows, and is too noisy to judge so.
    is_firm <- function(link) link$child == name && link$parent %in% real$public
    firm <- c(owner_link(real, name), which(vapply(real$links, is_firm, NA)))
    tables <- lapply(list(real, drawn), function(database) {
      joined_table(database, name, database$links[firm])
    })
    if (ncol(tables[[1]]) == 0 || nrow(tables[[2]]) == 0) {
      return(NULL)
    }
    tops <- lapply(list(real, drawn), function(database) {
      rev(lineage(database, name))[[1]]
    })
    rows <- lapply(tops, one_row_of_each)
    is_under_top <- top_table(real) %in% names(lineage(real, name, integer()))
    own <- if (is_under_top && !is.null(weights)) {
      weights[tops[[1]][rows[[1]]]]
    } else {
      0 * rows[[1]] + 1
    }
    own <- replace(own, is.na(own), mean(own, na.rm = TRUE))
    find_faults(
      take_rows(tables[[1]], rows[[1]]),
      take_rows(tables[[2]], rows[[2]]),
      as_row_counts(own, "sampling")
    )
  })
  do.call(rbind, faults)
}

# A child's rows under one link, sorted by parent and time.
rows_under <- function(database, link, table) {
  time <- database$time[[link$child]]
  sorted <- if (is.null(time)) {
    order(link$at)
  } else {
    order(link$at, xtfrm(database$tables[[link$child]][[time]]))
  }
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
    for (j in seq_len(min(ncol(rows$table), 40))) {
      summaries <- summarise_under(rows$table[[j]], rows$at, size)
      cells[paste(i, j, names(summaries))] <- summaries
    }
  }
  new_table(cells, size)
}

summarise_under <- function(x, at, size) {
  mean_of <- function(x, at) {
    known <- which(!is.na(x))
    means <- sum_by(as.double(x[known]), at[known], size) /
      tabulate(at[known], size)
    signif(replace(means, is.nan(means), NA), 7)
  }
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
        lapply(databases[1:2], function(x) rev(lineage(x, name))[[1]]),
        run
      )
    },
    1
  )
  whole <- unit_tables(databases)
  list(
    units = do.call(rbind, units),
    links = do.call(rbind, links),
    tables = data.frame(table = names, auc = unname(aucs)),
    auc = discriminator_auc(whole$real, whole$synthetic, run),
    faults = linked_faults(real, databases$synthetic),
    copies = share_copied(whole$synthetic, whole$real),
    real_duplicates = share_repeated(whole$real),
    holdout_copies = share_copied(whole$holdout, whole$real),
    copying_index = copying_index(whole, run),
    membership_auc = membership_auc(whole, run),
    num_rows = vapply(whole, nrow, 1L)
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
