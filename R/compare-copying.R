# How much synthetic rows copy real ones. Tables come from comparable_tables().

# A number for each row of the tables in turn, the same for equal rows.
row_identities <- function(...) {
  group_rows(Map(c, ...))
}

share_copied <- function(table, real) {
  if (is.null(table)) {
    return(NA_real_)
  }
  identities <- row_identities(real, table)
  from_real <- seq_len(nrow(real))
  mean(identities[-from_real] %in% identities[from_real])
}

share_repeated <- function(real) {
  identities <- row_identities(real)
  mean(tabulate(identities)[identities] > 1)
}

max_probes <- 2000

copying_index <- function(tables, run) {
  if (is.null(tables$holdout)) {
    return(NA_real_)
  }
  real_share <- nrow(tables$real) / (nrow(tables$real) + nrow(tables$holdout))
  (mean(nearer_real(tables, run, max_probes)) - real_share) / (1 - real_share)
}

# For some synthetic rows, 1 if the nearest row is real and 0 if it is held out.
nearer_real <- function(tables, run, num_probes) {
  num_synthetic <- nrow(tables$synthetic)
  chosen <- sample.int(num_synthetic, min(num_synthetic, num_probes))
  probes <- as_points(take_rows(tables$synthetic, chosen), tables$real)
  distance_to <- function(table) {
    nearest_distances(as_points(table, tables$real), probes, run)
  }
  lead <- distance_to(tables$holdout) - distance_to(tables$real)
  real_share <- nrow(tables$real) / (nrow(tables$real) + nrow(tables$holdout))
  ifelse(abs(lead) < 1e-12, real_share, lead > 0)
}

# A column for each row. Levels, and NA, are at least 1 from all else.
as_points <- function(table, real) {
  do.call(
    rbind,
    unname(Map(
      function(x, reference) {
        place <- if (is.factor(x)) {
          as.double(x)
        } else {
          findInterval(x, sort(reference)) / max(sum(!is.na(reference)), 1)
        }
        replace(place, is.na(x), -1)
      },
      table,
      real
    ))
  )
}

# From each of the `probes` to the nearest of the `targets`, other than the one
# whose number it has in `selves`.
nearest_distances <- function(
  targets,
  probes,
  run,
  selves = numeric(ncol(probes))
) {
  call_core(
    "nearest",
    NULL,
    run,
    probes = probes,
    targets = targets,
    selves = as.double(selves)
  )
}

# Roughly the standard error: from the draws, and from where the holdout's rows
# happen to lie. NA with no holdout.
copying_noise <- function(num_rows) {
  num_probes <- min(num_rows[["synthetic"]], max_probes)
  unname(sqrt((num_rows[["real"]] / num_probes + 1) / num_rows["holdout"]))
}
