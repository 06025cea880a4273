# A fit's check of itself: its own draws, against the rows that it learnt from.

# Their noise is then well under that of the rows that the check can see.
count_checked_draws <- function(training) {
  round(clamp(4 * sum(training$weights), 2000, max_compared_rows))
}

# The faults of find_faults(). Context is given in every draw, so a fault of
# context alone is none.
faults_of_fit <- function(model, training, run) {
  run$verbose <- FALSE
  unmet <- NULL
  drawn <- silently(with_seed(
    draw_seed(),
    model_rows(
      model,
      run,
      count_checked_draws(training),
      on_failure = function(rule, ...) unmet <<- unmet %||% rule
    )
  ))
  faults <- find_faults(training$table, drawn, training$weights)
  # Blurring parts two columns that were equal, and no user has those rows.
  if (nrow(faults) > 0 && !is.null(training$unblurred)) {
    real <- find_faults(training$unblurred, drawn, training$weights)
    faults <- real[real$label %in% faults$label, ]
  }
  faults <- rbind(unmet_fault(unmet), faults)
  faults[
    !(faults$first %in% training$context & faults$second %in% training$context),
  ]
}

unmet_fault <- function(rule) {
  if (!is.null(rule)) {
    label <- paste(rule_label(rule), "holds")
    new_statistics("unmet", rule$dependent, rule$dependent, label, 1, 0, 0)
  }
}

fault_advice <- paste(
  "Raise `num_trees` or `max_leaves`. If the columns are tied by a rule,",
  "declare it with `nrg_rules()`."
)

private_advice <- "Raise `epsilon`, or give fewer columns."

warn_of_faults <- function(faults, advice = fault_advice) {
  large <- if (!is.null(faults)) faults[faults$is_large, ]
  if (NROW(large) > 0) {
    caution(
      "Drawn rows differ from the data in ",
      ticked(visible_names(faulty_columns(large))),
      ".\n",
      paste(describe_faults(large), collapse = "\n"),
      hint = paste(advice, "`nrg_check(fit)$faults` has every fault."),
      class = "nrgboost_warning_fault"
    )
  }
}

judge_faults <- function(faults, if_unchecked, is_private = FALSE) {
  if (is.null(faults)) {
    return(finding(
      "Draws",
      NA,
      paste(
        "They were not checked: the model is private or old, or has under 5",
        "units."
      ),
      advice = if_unchecked
    ))
  }
  finding(
    "Draws",
    nrow(faults) == 0,
    if (nrow(faults) == 0) {
      "Their shares and correlations agree with the data's."
    } else {
      paste(describe_faults(faults, 10), collapse = " ")
    },
    advice = if (is_private) private_advice else fault_advice
  )
}

faults_against <- function(model, run, data) {
  table <- read_newdata(model, data, "data")
  faults_of_fit(
    model,
    new_training(table[intersect(names(table_columns(model)), names(table))]),
    run
  )
}
