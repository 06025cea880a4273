# From the measures of nrg_compare() to the problems that it names.

comparison_flags <- function(report) {
  c(
    character(),
    fidelity = fidelity_flag(report),
    rules = rules_flag(report),
    copying = copying_flag(report),
    disclosure = if (!is.null(report$attributes)) disclosure_flag(report)
  )
}

# The gravest fault comes first, and the lesser ones mostly follow from it.
fidelity_flag <- function(report) {
  faults <- auc_flag(report) %||%
    c(distance_fault(report), correlation_fault(report), group_fault(report))
  if (length(faults) > 0) {
    paste(faults, collapse = " ")
  } else {
    faults_flag(report$faults)
  }
}

# On a small table the discriminator has too few rows to learn from.
distance_fault <- function(report) {
  is_far <- function(table) table$distance > 1.5 * table$noise + 0.1
  far <- c(
    report$columns$column[is_far(report$columns)],
    pair_labels(report$pairs)[is_far(report$pairs)]
  )
  if (length(far) > 0) {
    paste0("The distribution is far from the real one for ", ticked(far), ".")
  }
}

correlation_fault <- function(report) {
  changed <- beyond_noise(report$correlations, 0.07)
  strength <- correlation_strength(report$correlations)
  if (nrow(changed) > 0) {
    paste0(
      "The correlation has changed for ",
      ticked(pair_labels(changed), 3),
      "."
    )
  } else if (isTRUE(strength[1] < min(0.92, 1 - 2.5 * strength[2]))) {
    paste0(
      "Correlations keep only ",
      round(100 * strength[1]),
      "% of their strength."
    )
  }
}

group_fault <- function(report) {
  changed <- beyond_noise(report$groups, 0.5)
  if (nrow(changed) > 0) {
    paste0(
      "Rare groups differ from the real ones: ",
      ticked(unique(paste(changed$column, "=", changed$level)), 3),
      "."
    )
  }
}

rules_flag <- function(report) {
  broken <- worst_first(broken_rules(report$rules), function(x) x$synthetic)
  if (nrow(broken) > 0) {
    paste0(
      "The rule ",
      ticked(cli::ansi_strtrim(broken$rule[1], 120)),
      " is broken by ",
      counted(broken$synthetic[1], "synthetic row"),
      if (nrow(broken) > 1) {
        paste0(", and ", counted(nrow(broken) - 1, "other rule"), " by fewer")
      },
      "."
    )
  }
}

# Widened by about two standard errors.
auc_limit <- function(num_rows) min(0.75 + 1 / sqrt(num_rows), 0.95)

pair_labels <- function(pairs) paste(pairs$first, "&", pairs$second)

copying_flag <- function(report) {
  expected_copies <- if (is.na(report$holdout_copies)) {
    report$real_duplicates
  } else {
    report$holdout_copies
  }
  # Five rows, and one in 200, may be copied by chance.
  few <- 0.005 + 5 / min(report$num_rows, na.rm = TRUE)
  index_limit <- min(0.4 + 2 * copying_noise(report$num_rows), 0.9)
  if (
    isTRUE(report$copying_index > index_limit) ||
      isTRUE(
        report$membership_auc > 0.6 + 2.5 * membership_noise(report$num_rows)
      ) ||
      report$copies > min(expected_copies + 0.1, 3 * expected_copies + few)
  ) {
    "Synthetic rows copy real ones, or lie too close to them."
  }
}

auc_flag <- function(report) {
  if (isTRUE(report$auc > auc_limit(min(report$num_rows[1:2])))) {
    "Synthetic rows are easy to tell from real ones."
  }
}

faults_flag <- function(faults) {
  is_clear <- faults$is_large &
    faults$kind != "unmet" &
    abs(faults$real - faults$drawn) > fault_errors * faults$sample_error
  if (any(is_clear)) {
    paste(describe_faults(faults[is_clear, ]), collapse = " ")
  }
}

# From a vector of flags for each copy. One that not all share names its copy.
flags_of_copies <- function(flags) {
  all <- c(character(), unlist(unname(flags)))
  copy <- rep(rlang::names2(flags), lengths(flags))
  copy[copy == ""] <- paste("Copy", rep(seq_along(flags), lengths(flags)))[
    copy == ""
  ]
  is_shared <- tabulate(match(all, all))[match(all, all)] == length(flags)
  all[!is_shared] <- paste0(copy, ": ", all)[!is_shared]
  all[!duplicated(all)]
}
