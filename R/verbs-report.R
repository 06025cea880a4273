#' A page about a release
#'
#' Writes one HTML file that needs no network. With `data` it is for the board
#' that decides on the release, and is marked confidential. Without, it is the
#' recipients' data sheet, and is made from the release alone.
#'
#' @details
#' The page opens with the verdict. It then says what is protected and what is
#' not, and what was changed; shows columns, pairs, rules and links; gives the
#' measures of disclosure beside their baselines; and says how to repeat the
#' run. It has pictures of up to 120 columns, shared among the tables, and takes
#' those that are furthest from the real ones.
#'
#' @param release An object from [nrg_syn()].
#' @param data The real data, as [nrg_syn()] was given it, or `NULL`.
#' @param holdout Real data like `data` that the release never saw, or `NULL`.
#'   It gives the measures of disclosure their baselines.
#' @param ... Settings for [nrg_compare()], such as `keys`, `rules` or `seed`.
#' @param file String, the path to write to.
#' @returns `file`, invisibly.
#' @family synthetic data
#' @examplesIf rlang::is_installed("htmltools") && capabilities("png")
#' release <- nrg_syn(faithful, seed = 1, num_trees = 10)
#' nrg_report(release, faithful, file = tempfile(fileext = ".html"))
#' @export
nrg_report <- function(release, data = NULL, holdout = NULL, ..., file) {
  if (!inherits(release, "nrg_syn")) {
    fail_argument(
      "`release` must come from `nrg_syn()`, not ",
      describe(release),
      "."
    )
  }
  if (missing(file) || !rlang::is_string(file) || !dir.exists(dirname(file))) {
    fail_argument("`file` must be a path in a folder that exists.")
  }
  if (is.null(data) && (!is.null(holdout) || ...length() > 0)) {
    fail_argument("`holdout` and `...` are for comparing, and need `data`.")
  }
  check_installed("htmltools", "for `nrg_report()`")
  report <- if (!is.null(data)) {
    silently(nrg_compare(data, release, holdout, ...))
  }
  said <- release_statements(release)
  databases <- release_databases(release, data)
  sections <- list(
    Verdict = verdict_section(release, said, report),
    `What is protected` = bullets(c(said$protected, said$risk)),
    `What is not` = bullets(said$not_promised),
    `What was changed` = bullets(
      setdiff(said$done, said$protected),
      "Nothing was pooled or coded."
    ),
    `The data` = tables_section(databases, report),
    `Rules and links` = if (!is.null(report)) rules_section(report),
    Disclosure = if (!is.null(report)) disclosure_section(report, release),
    Ledger = if (!is.null(said$ledger)) html_table(summed_ledger(said$ledger)),
    `How to repeat it` = repeat_section(release)
  )
  page <- report_page(said$title, Filter(length, sections), !is.null(data))
  writeLines(enc2utf8(page), file, useBytes = TRUE)
  invisible(file)
}

verdict_section <- function(release, said, report) {
  flags <- c(release$checks$flags, report$flags)
  is_risky <- rlang::names2(flags) %in% c("copying", "disclosure")
  verdict <- if (any(is_risky)) {
    "Do not share this release as it is: it may disclose too much."
  } else if (length(c(flags, release$checks$privacy$lost)) > 0) {
    "No check of disclosure failed, but the release differs from the real data."
  } else if (!is.null(release$checks$privacy)) {
    "This release is differentially private."
  } else {
    "No check of disclosure or of fidelity failed."
  }
  found <- sprintf("Problem: %s", setdiff(report$flags, release$checks$flags))
  problems <- Filter(
    function(x) length(found) == 0 || startsWith(x, "Problem"),
    said$problems
  )
  list(
    html("p", class = "verdict", verdict),
    bullets(c(said$alarm, problems, found, said$utility))
  )
}

# So many pictures keep the page under a few megabytes.
max_report_columns <- 120

tables_section <- function(databases, report) {
  first <- databases[[1]]
  is_linked <- !is_one_table(first) && is.null(flat_of(first))
  names <- if (is_linked) private_tables(first) else top_table(first)
  ids <- paste0("table-", seq_along(names))
  parts <- Map(
    function(name, id) {
      most <- max(max_report_columns %/% length(names), 2)
      panels <- table_panels(
        databases,
        name,
        NULL,
        most,
        if (is_linked) 3 else 8
      )
      panels <- Filter(length, panels)
      size <- nrow(databases$synthetic$tables[[name]])
      list(
        if (is_linked) {
          html("h3", id = id, paste0(name, ": ", counted(size, "row")))
        },
        unname(Map(
          function(title, panels) {
            list(
              html("h4", title),
              html("div", class = "panels", lapply(panels, picture))
            )
          },
          names(panels),
          panels
        ))
      )
    },
    names,
    ids
  )
  links <- Map(
    function(name, id) html("a", href = paste0("#", id), name),
    names,
    ids
  )
  list(
    html(
      "p",
      legend_text(databases),
      "A bar for a range is named by its lower end."
    ),
    if (is_linked) html("nav", unname(links)),
    if (!is.null(report) && !is_linked) furthest_tables(report),
    unname(parts)
  )
}

furthest_tables <- function(report) {
  furthest <- function(table) {
    table <- worst_first(table, function(x) x$distance / (x$noise + 1e-3))
    if (nrow(table) > 0) html_table(utils::head(table, 5))
  }
  list(
    html(
      "p",
      "These columns and pairs are furthest from the real ones. A distance is",
      "the share of rows that would have to move. Chance gives the noise."
    ),
    furthest(report$columns),
    furthest(report$pairs)
  )
}

rules_section <- function(report) {
  rules <- worst_first(report$rules, function(x) x$synthetic - x$real)
  rules <- utils::head(
    rules[intersect(c("table", "rule", "real", "synthetic"), names(rules))],
    30
  )
  rules$rule <- shorten_labels(rules$rule, 160)
  list(
    if (nrow(rules) > 0) {
      list(
        html("p", "Rules of the real data, and the rows that break each."),
        html_table(rules)
      )
    } else {
      html("p", "No rule was found in the real data.")
    },
    if (!is.null(report$links)) {
      list(
        html(
          "p",
          "A cardinality of 1 means that parents have the real numbers of rows."
        ),
        html_table(report$links)
      )
    }
  )
}

disclosure_section <- function(report, release) {
  measures <- data.frame(
    measure = c(
      "Share of exact copies",
      "Copying index, by the release",
      "Copying index, by the holdout",
      "Membership AUC"
    ),
    release = c(
      report$copies,
      release$checks$copying %||% NA,
      report$copying_index,
      report$membership_auc
    ),
    baseline = c(
      if (is.na(report$holdout_copies)) {
        report$real_duplicates
      } else {
        report$holdout_copies
      },
      0,
      0,
      0.5
    )
  )
  list(
    html(
      "p",
      "A baseline is what fresh real rows would score.",
      if (is.na(report$copying_index)) "Two measures need a holdout.",
      if (report$is_of_private) "These read the real data, and are not private."
    ),
    html_table(measures),
    if (NROW(report$attributes) > 0) {
      list(
        html("p", "The share of people whose value follows from their keys:"),
        html_table(report$attributes)
      )
    },
    if (nrow(report$risk) > 0) {
      list(
        html(
          "p",
          "These real rows have a synthetic one nearer than any real one. The",
          "ratio is of those distances, and 0 is a copy."
        ),
        html_table(report$risk[c("row", "ratio", "baseline")])
      )
    }
  )
}

repeat_section <- function(release) {
  list(
    html("pre", paste(deparse(release$call), collapse = "\n")),
    html(
      "p",
      if (is.null(release$checks$privacy)) {
        "The same data and seed give the same release. The seed is not stored."
      } else {
        "No seed fixes the noise. Each run spends the budget again."
      },
      paste0(
        "This page is by nrgboost ",
        utils::packageVersion("nrgboost"),
        "."
      )
    )
  )
}
