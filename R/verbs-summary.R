#' Describe a fitted model
#'
#' Shows how the model read each column, which rules it holds to, and the
#' settings that it chose.
#'
#' @param object,x A model from [nrgboost()] or [density_forest()], or its
#'   summary.
#' @param ... Ignored.
#' @returns `summary()` returns a list with:
#'   * `call`, `num_rows`, `num_trees` and `target`.
#'   * `settings`: a list of the settings used, chosen ones included.
#'   * `columns`: a data frame with each column's `type`, number of `bins`,
#'     `resolution` (`NA` unless it holds numbers on a fixed step), whether `NA`
#'     is one of its states, its share of the trees' `splits`, and the column
#'     that it is modelled together with.
#'   * `rules`: a data frame with each `rule` as R code that [nrg_rules()]
#'     takes, its `origin`, `"declared"` or `"found"`, its `exceptions` in
#'     training, and the `share` of rows in which it holds.
#'   * `log_lik` and `log_lik_se`: the training log-likelihood of a row, and its
#'     Monte Carlo error.
#'
#'   `nobs()` returns the number of rows, or the sum of their frequency weights.
#'   `print()` returns its argument invisibly.
#' @family checking a model
#' @examples
#' fit <- nrgboost(airquality, num_trees = 20)
#' fit
#' summary(fit)
#' nobs(fit)
#' @export
summary.nrgboost <- function(object, ...) {
  model <- open_fit(object)
  if (!is_one_table(model$schema)) {
    return(summarise_database(model))
  }
  model <- open_model(object)
  log_lik <- if (is.null(object$privacy)) {
    training_log_lik(model, new_run(getOption("nrgboost.num_threads", 2)))
  }
  structure(
    list(
      call = object$call,
      heading = c(heading_of(model), privacy_lines(object$privacy)),
      ledger = object$privacy$ledger,
      num_rows = nobs(object),
      num_trees = length(model$trees),
      target = model$target,
      settings = public_settings(object, model$settings),
      columns = column_table(model),
      rules = rule_table(model$rules, model$num_rows),
      log_lik = log_lik$estimate / model$num_rows,
      log_lik_se = log_lik$log_z_se
    ),
    class = "summary.nrgboost"
  )
}

#' @rdname summary.nrgboost
#' @export
print.nrgboost <- function(x, ...) {
  writeLines(
    if (is_one_table(open_fit(x)$schema)) {
      c(heading_of(open_model(x)), privacy_lines(x$privacy))
    } else {
      schema_lines(summary(x))
    }
  )
  invisible(x)
}

#' @rdname summary.nrgboost
#' @export
print.summary.nrgboost <- function(x, ...) {
  writeLines(c(x$heading, ""))
  columns <- x$columns
  columns$splits <- sprintf("%.1f%%", 100 * columns$splits)
  columns$resolution <- as.character(signif(columns$resolution, 4))
  columns[is.na(columns)] <- ""
  print(Filter(function(cells) any(cells != ""), columns), row.names = FALSE)
  if (nrow(x$rules) > 0) {
    exceptions <- ifelse(
      x$rules$exceptions > 0,
      sprintf("  # holds in %.1f%% of rows", floor(1000 * x$rules$share) / 10),
      ""
    )
    writeLines(c(
      "",
      "Rules:",
      paste0("  ", cli::ansi_strtrim(x$rules$rule, 160), exceptions)
    ))
  }
  if (!is.null(x$ledger)) {
    print_ledger(x$ledger)
    return(invisible(x))
  }
  settings <- paste0(names(x$settings), "=", vapply(x$settings, format, ""))
  writeLines(c(
    "",
    strwrap(paste("Settings:", paste(settings, collapse = ", ")), exdent = 2),
    paste0(
      "Training log-likelihood: ",
      format(x$log_lik, digits = 4),
      " a row",
      if (x$log_lik_se > 0) {
        paste0(" (Monte Carlo error ", format(x$log_lik_se, digits = 2), ")")
      }
    )
  ))
  invisible(x)
}

heading_of <- function(model) {
  kind <- sub("^(.)", "\\U\\1", backend_of(model)$title, perl = TRUE)
  c(
    paste0(
      kind,
      " of ",
      counted(length(table_columns(model)), "column"),
      " and ",
      counted(model$num_rows, "row")
    ),
    paste0("  Columns: ", listed(names(table_columns(model)), max = 8)),
    if (!is.null(model$target)) paste0("  Default target: ", model$target),
    describe_rules(rule_table(model$rules, model$num_rows)),
    describe_start(model),
    paste0(
      "  Trees: ",
      counted(length(model$trees)),
      ", of up to ",
      counted(model$settings$max_leaves),
      " leaves"
    ),
    describe_validation(model$validation, length(model$trees))
  )
}

privacy_lines <- function(privacy) {
  if (!is.null(privacy)) {
    strwrap(describe_guarantee(privacy), indent = 2, exdent = 4)
  }
}

describe_rules <- function(rules) {
  if (nrow(rules) > 0) {
    paste0(
      "  Rules: ",
      sum(rules$origin == "declared"),
      " declared and ",
      sum(rules$origin == "found"),
      " found"
    )
  }
}

describe_start <- function(model) {
  parts <- c(
    if (length(model$sharp$trees) > 0) {
      counted(length(model$sharp$trees), "sharp tree")
    },
    if (!is.null(model$pair)) "a pair term",
    if (length(model$triples) > 0) {
      counted(length(model$triples), "interaction tree")
    }
  )
  if (length(parts) > 0) {
    paste("  Learnt start:", sub(", ([^,]*)$", " and \\1", toString(parts)))
  }
}

describe_validation <- function(validation, num_trees) {
  if (is.null(validation)) {
    return(NULL)
  }
  kind <- if (validation$held_out) "held-out row" else "validation row"
  c(
    paste0(
      "  Their number was chosen on ",
      counted(validation$num_rows, kind),
      if (validation$refit) ", then all rows were refitted"
    ),
    if (num_trees == validation$max_trees) {
      "  That is the most allowed, so a larger `num_trees` may do better"
    }
  )
}

public_settings <- function(fit, settings) {
  public <- if (inherits(fit, "density_forest")) {
    formals(density_forest)
  } else {
    c(formals(nrgboost), formals(nrg_control))
  }
  settings[names(settings) %in% names(public)]
}

column_table <- function(model) {
  columns <- unname(table_columns(model))
  names <- names(table_columns(model))
  held_as <- vapply(
    columns,
    function(column) c(names(stand_ins_for(model, column)), NA_character_)[1],
    ""
  )
  variable <- variable_of(model)[match(held_as, names(model$columns))]
  leaders <- names(model$columns)[vapply(
    model$variables,
    function(v) if (is_crossed(v)) NA_integer_ else v$columns[1],
    1L
  )][variable]
  nodes <- as.integer(unlist(lapply(model$trees, `[[`, "variable")))
  splits <- tabulate(nodes + 1L, length(model$variables))
  data.frame(
    column = names,
    type = vapply(columns, column_type, ""),
    bins = vapply(columns, function(column) column$num_bins, numeric(1)),
    resolution = vapply(columns, column_resolution, numeric(1)),
    has_na = vapply(columns, function(column) column$has_na, logical(1)),
    splits = replace(
      (splits / max(sum(splits), 1))[variable],
      is.na(variable),
      0
    ),
    linked_to = replace(leaders, which(leaders == held_as), NA)
  )
}

column_type <- function(column) {
  c(column$prototype$attributes$class, column$prototype$type)[1]
}

column_resolution <- function(column) {
  on_lattice <- column$kind == "number" && column$lattice$step > 0
  if (on_lattice) position_length(column$lattice) else NA_real_
}

#' @rdname summary.nrgboost
#' @export
nobs.nrgboost <- function(object, ...) {
  schema <- open_fit(object)$schema
  size <- schema$sizes[[top_table(schema)]]
  if (fits_integer(size)) as.integer(size) else size
}
