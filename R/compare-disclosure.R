# What an intruder could learn from synthetic rows. Tables come from
# comparable_tables(). Held-out people show what could be learnt of anyone.

max_members <- 1000

# The AUC of telling real rows from held-out ones by their nearest synthetic
# row.
membership_auc <- function(tables, run) {
  if (is.null(tables$holdout)) {
    return(NA_real_)
  }
  targets <- as_points(tables$synthetic, tables$real)
  distances <- lapply(tables[c("real", "holdout")], function(table) {
    rows <- take_rows(
      table,
      sample.int(nrow(table), min(nrow(table), max_members))
    )
    nearest_distances(targets, as_points(rows, tables$real), run)
  })
  area_under_curve(
    -round(unlist(distances), 10),
    rep(c(TRUE, FALSE), lengths(distances))
  )
}

membership_noise <- function(num_rows) {
  unname(sqrt(sum(1 / pmin(num_rows[c("real", "holdout")], max_members)) / 12))
}

# Shares of the real rows, and of the held-out ones, that `keys` expose.
compare_disclosure <- function(tables, keys, tolerance = 0) {
  if (is.null(keys)) {
    return(NULL)
  }
  identities <- function(names) {
    all <- do.call(row_identities, unname(lapply(tables, `[`, names)))
    split(
      all,
      rep(factor(names(tables), names(tables)), vapply(tables, nrow, 1L))
    )
  }
  key <- identities(keys)
  count_in <- function(ids, of) {
    tabulate(ids$synthetic, max(unlist(ids)))[ids[[of]]]
  }
  times_real <- tabulate(key$real, max(unlist(key)))
  shares <- function(is_exposed) {
    c(
      real = mean(is_exposed("real")),
      holdout = if (is.null(tables$holdout)) NA else mean(is_exposed("holdout"))
    )
  }
  # A held-out row is unique if no real row has its keys.
  uniques <- shares(function(of) {
    count_in(key, of) == 1 & times_real[key[[of]]] == (of == "real")
  })
  others <- setdiff(names(tables$real), keys)
  attributes <- vapply(
    others,
    function(name) {
      if (!is.factor(tables$real[[name]]) && tolerance > 0) {
        return(shares(function(of) {
          is_within(
            tables$synthetic[[name]],
            key$synthetic,
            tables[[of]][[name]],
            key[[of]],
            tolerance
          )
        }))
      }
      both <- identities(c(keys, name))
      shares(function(of) {
        count_in(key, of) > 0 & count_in(both, of) == count_in(key, of)
      })
    },
    c(real = 0, holdout = 0)
  )
  list(
    replicated_uniques = uniques,
    attributes = worst_first(
      data.frame(column = others, t(attributes)),
      function(x) x$real - replace(x$holdout, is.na(x$holdout), 0)
    )
  )
}

disclosure_flag <- function(report) {
  shares <- rbind(
    report$replicated_uniques,
    as.matrix(report$attributes[c("real", "holdout")])
  )
  noise <- sqrt(
    rowMeans(shares) * sum(1 / report$num_rows[c("real", "holdout")])
  )
  if (any(shares[, 1] - shares[, 2] > 0.02 + 3.5 * noise, na.rm = TRUE)) {
    "The `keys` expose more of the real rows than of held-out ones."
  }
}

# For each of `x`, whether there are drawn values with its key, and all lie
# within this share of it.
is_within <- function(drawn, drawn_keys, x, keys, tolerance) {
  gap_to <- function(sorted) {
    abs(drawn[sorted][match(keys, drawn_keys[sorted])] - x)
  }
  gaps <- pmax(gap_to(order(drawn, na.last = FALSE)), gap_to(order(-drawn)))
  (gaps <= tolerance * abs(x)) %in% TRUE
}

copying_report <- function(tables, run) {
  list(
    copies = share_copied(tables$synthetic, tables$real),
    real_duplicates = share_repeated(tables$real),
    holdout_copies = share_copied(tables$holdout, tables$real),
    copying_index = copying_index(tables, run),
    membership_auc = membership_auc(tables, run)
  )
}
