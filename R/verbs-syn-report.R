# What a release says of itself. Every statement is of what was checked.

#' @rdname nrg_syn
#' @export
print.nrg_syn <- function(x, ...) {
  parts <- release_statements(x)
  lines <- c(
    parts$alarm,
    parts$measures,
    parts$done,
    parts$problems,
    parts$not_promised[1]
  )
  writeLines(c(parts$title, strwrap(lines, indent = 2, exdent = 4)))
  invisible(x)
}

#' @rdname nrg_syn
#' @export
summary.nrg_syn <- function(object, ...) {
  check_no_dots(...)
  structure(release_statements(object), class = "summary.nrg_syn")
}

#' @export
print.summary.nrg_syn <- function(x, ...) {
  sections <- list(
    `Not safe to release as it is` = x$alarm,
    `What was done to the data` = x$done,
    `Risk` = x$risk,
    `Utility` = x$utility,
    `Findings` = x$problems,
    `What is not promised` = x$not_promised
  )
  writeLines(x$title)
  for (name in names(Filter(length, sections))) {
    writeLines(c("", name, strwrap(paste("*", sections[[name]]), exdent = 2)))
  }
  print_ledger(x$ledger)
  invisible(x)
}

release_statements <- function(release) {
  checks <- release$checks
  noun <- checks$counts %||% "row"
  title <- paste0(
    "Synthetic release: ",
    counted(release$m, "copy", "copies"),
    " of ",
    counted(release$k, noun),
    if (is.null(checks$privacy)) ", from " else ", from about ",
    counted(release$n, paste("real", noun))
  )
  if (!is.null(checks$num_rows)) {
    title <- paste0(
      "Synthetic release: ",
      counted(release$m, "copy", "copies"),
      " of a database of ",
      counted(checks$num_rows, "real row")
    )
  }
  if (!is.null(checks$privacy)) {
    return(c(list(title = title), privacy_statements(checks$privacy)))
  }
  copying <- paste0(
    "Copying index ",
    decimals(checks$copying, 2),
    sprintf(" (error %.2f)", checks$copying_error),
    ", with a limit of ",
    checks$max_copying,
    "."
  )
  auc <- sprintf(
    "Discriminator AUC %.2f, where 0.5 is perfect.",
    stats::na.omit(checks$auc)
  )
  is_alarm <- rlang::names2(checks$flags) == "copying"
  list(
    title = title,
    alarm = sprintf("Problem: %s", checks$flags[is_alarm]),
    measures = paste(c(copying, auc), collapse = " "),
    done = describe_controls(checks, noun),
    protected = if (checks$min_count > 1) describe_controls(checks, noun)[1],
    risk = sprintf(
      "%s Fresh %ss from the population would score 0, and a copy 1.",
      copying,
      noun
    ),
    utility = auc,
    problems = if (!all(is_alarm)) {
      paste("Problem:", checks$flags[!is_alarm])
    } else {
      paste(
        "No large difference from the data was found in shares, ties, orders",
        "or rank correlations. Other relations were not checked."
      )
    },
    not_promised = describe_limits(release)
  )
}

describe_controls <- function(checks, noun) {
  real <- c(checks$keep, checks$strata)
  whose <- if (length(checks$people) > 0) {
    paste("rows of", ticked(checks$people, 20))
  } else if (isTRUE(checks$clusters)) {
    "clusters"
  } else {
    paste0(noun, "s")
  }
  c(
    if (checks$min_count > 1) {
      sprintf(
        "No level, repeated value or bound%s rests on under %d %s.",
        if (length(c(real, checks$public)) > 0) " of a drawn column" else "",
        as.integer(checks$min_count),
        whose
      )
    },
    checks$changes,
    sprintf(
      "`%s` has only %d rows, so little more than its shape could be kept.",
      names(checks$tiny),
      checks$tiny
    ),
    describe_fakes(checks$fake),
    if (length(real) > 0) {
      paste0("Real values are released in ", ticked(real, Inf), ".")
    },
    if (length(checks$public) > 0) {
      paste0(
        "These tables are released unchanged: ",
        ticked(checks$public, Inf)
      )
    }
  )
}

describe_limits <- function(release) {
  c(
    paste0(
      "There is no formal privacy guarantee.",
      if (length(release$checks$grouped) > 0) {
        paste0(
          " The rows look grouped by ",
          ticked(release$checks$grouped[1]),
          ", so with no `id` nothing here is a promise about people."
        )
      }
    ),
    "What is true of a whole group is true of it in the release.",
    "The copying index is an average, and protects no one unusual person.",
    if (release$m > 1) "Several copies disclose more than one."
  )
}
