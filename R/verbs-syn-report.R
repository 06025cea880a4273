# What a release says of itself. Every statement is of what was checked.

#' @rdname nrg_syn
#' @export
print.nrg_syn <- function(x, ...) {
  parts <- release_statements(x)
  lines <- c(parts$measures, parts$done, parts$problems, parts$not_promised[1])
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
  invisible(x)
}

release_statements <- function(release) {
  checks <- release$checks
  noun <- checks$counts %||% "row"
  copying <- paste0(
    "Copying index ",
    decimals(checks$copying, 2),
    ", with a limit of ",
    checks$max_copying,
    "."
  )
  auc <- if (!is.na(checks$auc)) {
    paste0(
      "Discriminator AUC ",
      decimals(checks$auc, 2),
      ", where 0.5 is perfect."
    )
  }
  real <- c(checks$keep, checks$strata)
  list(
    title = paste0(
      "Synthetic release: ",
      counted(release$m, "copy", "copies"),
      " of ",
      counted(release$k, noun),
      ", from ",
      counted(release$n, paste("real", noun))
    ),
    measures = paste(c(copying, auc), collapse = " "),
    done = c(
      if (checks$min_count > 1) {
        paste0(
          "No level, repeated value or bound",
          if (length(real) > 0) " of a drawn column",
          " rests on under ",
          checks$min_count,
          " ",
          noun,
          "s."
        )
      },
      checks$changes,
      if (length(real) > 0) {
        paste0("Real values are released in ", ticked(real, 20), ".")
      }
    ),
    risk = c(
      paste(
        copying,
        "Fresh",
        paste0(noun, "s"),
        "from the population would score 0, and a copy 1."
      ),
      describe_risk(checks$risk, noun)
    ),
    utility = c(
      auc,
      paste0(
        "Shares, ties, orders and rank correlations were compared with the ",
        "data's."
      )
    ),
    problems = if (length(checks$flags) > 0) {
      paste("Problem:", checks$flags)
    } else {
      paste(
        if (release$m == 1) "The copy shows" else "The copies show",
        "no fault of fidelity."
      )
    },
    not_promised = c(
      paste0(
        "There is no formal privacy guarantee.",
        if (length(checks$grouped) > 0) {
          paste0(
            " The rows look grouped by ",
            ticked(checks$grouped[1]),
            ", so with no `id` nothing here is a promise about people."
          )
        }
      ),
      "What is true of a whole group is true of it in the release.",
      "The copying index is an average, and protects no one unusual person.",
      if (release$m > 1) "Several copies disclose more than one."
    )
  )
}

describe_risk <- function(risk, noun) {
  if (NROW(risk) > 0) {
    paste0(
      "The real ",
      noun,
      " most at risk has a drawn one at ",
      decimals(risk$ratio[1], 2),
      " of the distance to its nearest real neighbour. Held-out real rows ",
      "come as near as ",
      decimals(risk$baseline[1], 2),
      ". `$checks$risk` lists it and the next."
    )
  }
}
