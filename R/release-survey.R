# A survey design in, and one out. The weight, the stratum and the cluster are
# modelled as columns of the sample, so analysts use the same design on the
# copy.

# So few clusters, of so many rows each, are levels of a category and not units.
most_level_clusters <- 100
least_level_cluster_size <- 25

release_design <- function(design, plan) {
  check_installed("survey", "for a survey design")
  check_design(design, plan)
  sample <- design_table(design)
  roles <- sample$roles
  table <- sample$table
  if (!is.null(roles$cluster)) {
    num_clusters <- vctrs::vec_unique_count(table[[roles$cluster]])
    is_level <- num_clusters <= most_level_clusters &&
      nrow(table) / num_clusters >= least_level_cluster_size
    plan$structure$id <- if (!is_level) roles$cluster
    plan$k <- if (!is.null(plan[["k"]])) {
      ceiling(plan[["k"]] * if (is_level) 1 else num_clusters / nrow(table))
    }
    if (is_level) {
      labels <- sample.int(num_clusters)[table[[roles$cluster]]]
      table[[roles$cluster]] <- factor(labels)
    }
  }
  release <- release_data(table, plan)
  release$sizes <- c(nrow(table), nrow(release$copies[[1]]))
  release$copies <- lapply(release$copies, as_design, roles)
  release$structure <- list()
  release$checks$design <- roles
  release$checks$clusters <- !is.null(plan$structure$id)
  release$checks$counts <- "row"
  release
}

check_design <- function(design, plan) {
  if (!inherits(design, "survey.design2") || is.null(design$variables)) {
    fail_argument(
      "`data` must come from `survey::svydesign()`, with its rows in memory. ",
      "Replicate weights cannot be drawn.",
      hint = "Give the plain design, and use `as.svrepdesign()` on the copy."
    )
  }
  given <- c(plan[c("weights", "into")], plan$structure)
  for (name in names(Filter(length, given))) {
    fail_argument(ticked(name), " cannot be given with a survey design.")
  }
}

# The design's rows, and the names of the columns in its `roles`. A role with no
# column of its own gets one.
design_table <- function(design) {
  kept <- which(is.finite(design$prob))
  table <- take_rows(as_table(design$variables, "data"), kept)
  strata <- design$strata[[1]][kept]
  clusters <- group_rows(list(strata, design$cluster[[1]][kept]))
  cells <- list(
    weight = signif(unname(1 / design$prob[kept]), 6),
    stratum = if (design$has.strata) factor(strata),
    cluster = if (anyDuplicated(clusters)) clusters
  )
  cells <- Filter(length, cells)
  is_weight <- function(x) {
    is.numeric(x) && isTRUE(all.equal(as.double(x), cells$weight, 1e-5))
  }
  own <- list(
    weight = names(Filter(is_weight, table)),
    stratum = intersect(names(design$strata)[1], names(table)),
    cluster = intersect(names(design$cluster)[1], names(table))
  )
  roles <- lapply(stats::setNames(nm = names(cells)), function(role) {
    c(own[[role]], utils::tail(make.unique(c(names(table), role)), 1))[1]
  })
  check_no_replicates(table, cells$weight)
  # Later stages' numbers mean nothing in new clusters.
  table <- without_column(table, setdiff(names(design$cluster), unlist(roles)))
  list(
    table = with_columns(table, stats::setNames(cells, roles)),
    roles = roles
  )
}

# Drawn like other columns, they would be noise that passes for a variance.
check_no_replicates <- function(table, weights) {
  is_replicate <- function(x) {
    is_plain_number(x) &&
      !anyNA(x) &&
      abs(sum(as.double(x)) / sum(weights) - 1) < 0.2 &&
      min(x) >= 0
  }
  stems <- sub("[0-9]+$", "", names(Filter(is_replicate, table)))
  if (max(table(stems), 0) >= 8) {
    fail_column(
      "The columns that start with ",
      ticked(names(which.max(table(stems)))),
      " look like replicate weights, which cannot be drawn.",
      hint = "Drop them, and use `as.svrepdesign()` on the copy."
    )
  }
}

as_design <- function(table, roles) {
  term <- function(name) {
    if (!is.null(name)) stats::as.formula(call("~", as.symbol(name)), baseenv())
  }
  table <- as_table(table, "data")
  for (name in unlist(roles)) {
    x <- table[[name]]
    known <- which(!is.na(x))
    table[[name]] <- take_cells(x, replace(seq_along(x), -known, known[1]))
  }
  if (!is.null(roles$stratum)) {
    table[[roles$stratum]] <- without_lone_clusters(
      table[[roles$stratum]],
      table[[roles$cluster %||% ""]] %||% seq_len(nrow(table))
    )
  }
  design <- survey::svydesign(
    term(roles$cluster) %||% stats::as.formula("~1", baseenv()),
    strata = term(roles$stratum),
    weights = term(roles$weight),
    data = table,
    nest = TRUE
  )
  `[[<-`(design, "call", quote(svydesign(data = synthetic)))
}

# A stratum with one cluster has no variance, so it joins the smallest other
# one.
without_lone_clusters <- function(strata, clusters) {
  repeat {
    strata <- droplevels(strata)
    sizes <- table(strata[!duplicated(group_rows(list(strata, clusters)))])
    if (length(sizes) == 1 || min(sizes) > 1) {
      return(strata)
    }
    smallest <- names(sizes)[order(sizes)[1:2]]
    strata[strata == smallest[1]] <- smallest[2]
  }
}
