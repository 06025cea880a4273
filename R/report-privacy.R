# What a private model or release says of itself, from noisy counts alone.

# Noise of this share of the rows in a column's counts hides all but its
# outline.
max_noise_share <- 0.25

describe_privacy <- function(privacy, curator, joint, id, reach) {
  is_lost <- vapply(
    joint$columns[!startsWith(names(joint$columns), "(")],
    function(column) {
      column$num_values == 0 ||
        identical(column$labels, "Other") ||
        column$sd * min(column$num_bins, 10) > max_noise_share * joint$num_rows
    },
    NA
  )
  lost <- setdiff(names(which(is_lost)), lag_name(names(is_lost)))
  if (length(lost) > 0) {
    is_described <- all(lost %in% names(privacy$domain))
    caution(
      describe_lost(lost),
      hint = if (is_described) {
        private_advice
      } else {
        "Give a `domain`, or fewer columns."
      }
    )
  }
  list(
    epsilon = privacy$epsilon,
    delta = privacy$delta,
    rho = curator$rho,
    unit = if (is.null(id)) {
      "a row"
    } else {
      paste0("one ", ticked(id), ", with up to ", counted(reach, "row"))
    },
    public = names(privacy$domain),
    lost = lost,
    ledger = ledger_table(curator)
  )
}

describe_lost <- function(lost) {
  paste0(
    "The budget is too small for this table: the noise hides most of ",
    ticked(lost),
    "."
  )
}

describe_guarantee <- function(privacy) {
  c(
    sprintf(
      "Differentially private: epsilon %g and delta %g (rho %.4g), for %s.",
      privacy$epsilon,
      privacy$delta,
      privacy$rho,
      privacy$unit
    ),
    paste0(
      "Taken as public: the columns' names, order and types",
      if (length(privacy$public) > 0) {
        paste(", and the domain of", ticked(privacy$public, 20))
      },
      "."
    )
  )
}

privacy_statements <- function(privacy) {
  list(
    done = c(
      describe_guarantee(privacy),
      "Every count has noise. Rare levels are pooled, and extremes clamped."
    ),
    protected = describe_guarantee(privacy),
    problems = if (length(privacy$lost) > 0) {
      paste("Problem:", describe_lost(privacy$lost))
    },
    not_promised = c(
      "Nothing was checked against the data, as that would not be private.",
      "Each further fit to the same people spends the budget again."
    ),
    ledger = privacy$ledger
  )
}

# Entries for the same thing are summed.
summed_ledger <- function(ledger) {
  what <- factor(ledger$what, unique(ledger$what))
  data.frame(
    what = levels(what),
    queries = tabulate(what),
    rho = signif(c(tapply(ledger$rho, what, sum)), 3),
    row.names = NULL
  )
}

print_ledger <- function(ledger) {
  if (!is.null(ledger)) {
    writeLines(c("", "Ledger"))
    print(summed_ledger(ledger), row.names = FALSE, right = FALSE)
  }
}
