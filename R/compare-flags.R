# From statistics (data-statistics.R) and other measures to the problems that
# nrg_compare() and a release name.

comparison_flags <- function(report, statistics) {
  c(
    character(),
    fidelity_flags(statistics),
    rules = if (length(report$varying) > 0) {
      paste(
        ticked(report$varying),
        "should be constant within a unit, and is not."
      )
    },
    rules = rules_flag(report),
    copying = copying_flag(report),
    disclosure = if (!is.null(report$attributes)) disclosure_flag(report)
  )
}

# The rows get one flag, and their links another. Of the rows' faults only the
# gravest kinds are named, as the lesser ones mostly follow from those.
fidelity_flags <- function(statistics) {
  flagged <- if (!is.null(statistics)) flagged_among(statistics)
  about <- function(...) {
    kinds <- intersect(c(...), flagged$kind)
    sentences <- lapply(kinds, function(kind) {
      describe_flagged(flagged[flagged$kind == kind, ])
    })
    if (length(kinds) > 0) paste(sentences, collapse = " ")
  }
  shares <- flagged[flagged$kind %in% c("value", "pair", "order"), ]
  c(
    fidelity = about("auc") %||%
      about("distance", "correlation", "group") %||%
      about("strength") %||%
      if (NROW(shares) > 0) paste(describe_faults(shares), collapse = " "),
    fidelity = about("unit", "cardinality", "orphans")
  )
}

# A sentence for some statistics of one kind, of which the worst is first.
describe_flagged <- function(x) {
  names <- unique(ifelse(x$first == x$second, x$first, pair_labels(x)))
  sentence <- switch(
    x$kind[1],
    auc = "Synthetic rows are easy to tell from real ones",
    distance = c(
      "The distribution is far from the real one for ",
      ticked(names)
    ),
    correlation = c(
      "The correlation has changed for ",
      ticked(names, 3),
      sprintf(", at worst from %.2f to %.2f", x$real[1], x$drawn[1])
    ),
    strength = c(
      "Correlations keep only ",
      percent(x$drawn),
      " of their strength"
    ),
    group = c(
      "Rare groups differ from the real ones: ",
      ticked(unique(paste(x$first, "=", x$second)), 3)
    ),
    unit = c(
      "Rows of a unit go together differently in ",
      ticked(unique(x$first))
    ),
    cardinality = c("The numbers of rows differ for ", ticked(names)),
    orphans = c("Some rows are orphans in ", ticked(names))
  )
  paste(c(sentence, "."), collapse = "")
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
