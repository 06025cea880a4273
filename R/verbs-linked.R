#' Units and linked tables
#'
#' Keeps what rows share when they belong together. With `id`, the rows of a
#' table come in *units*, such as households or patients. With `links`,
#' [nrgboost()] and [nrg_syn()] model a whole database, in which each row of a
#' *child* table, such as an order, points to a row of a *parent* table, such as
#' a customer. `vignette("linked")` has examples.
#'
#' # The model
#'
#' A table with an `id` is taken as two: one row for each unit, with the columns
#' that never differ within a unit, and the other columns' rows.
#'
#' A table with no parents, or only `public` ones, has an ordinary model, which
#' also draws how many children each row has.
#'
#' A child table's rows are drawn in turn under each parent. Each column is
#' learnt from the ancestors' columns, the row's position, the row before it,
#' the means of all the rows before it, and the columns drawn so far. A row with
#' a second parent draws the columns that it wants there, and is matched to a
#' near one that has room. `num_trees`, `max_leaves` and `control` apply to the
#' ordinary models only.
#'
#' In linked tables, a parent may have many series over the same times, as a
#' shop has its departments' weekly sales. Those are found, and drawn one after
#' another.
#'
#' # What draws keep
#'
#' * Keys are new, unique and of the same type. No row is an orphan.
#' * Times are in order, and what never repeats under a parent does not.
#' * A column that counts a parent's rows, or totals one of their columns,
#'   agrees with them.
#' * Declared rules hold, as do orders between a row and its ancestors. A rule
#'   names an ancestor's column as it is, with `.1` after it if the table has
#'   one of that name too. Where no further row can meet the rules, a parent's
#'   rows end early, with a warning if a twentieth are lost.
#'
#' A link from a table to itself, or a cycle of links, is refused. The fit keeps
#' how often each row of a `public` table is linked to, and draws follow that.
#'
#' @param object,x A model that was fitted with `id` or `links`.
#' @param nsim Whole number of units, or of rows of the first link's parent.
#'   Other tables follow in proportion.
#' @param given A data frame of the units' own columns, or `NULL`. Each row gets
#'   `nsim` units.
#' @param where A one-sided formula about the units' own columns, or `NULL`.
#' @param newdata A data frame with the `id` and `time` columns. For `logLik()`,
#'   `NULL` means the training rows, unweighted, unless they had unknown cells.
#' @param target String, the column to predict, or `NULL` for the response. A
#'   row's column is predicted from the unit's earlier rows and the rest of its
#'   own. A unit's column is predicted from all its rows.
#' @param type String. For `predict()`: `"response"`, `"class"`, `"prob"`,
#'   `"quantile"`, `"cdf"` or `"distribution"`. For `plot()`: `"trajectories"`,
#'   which draws real units beside drawn ones.
#' @param effort Number from 1. Answers rest on 200 weighted draws times this,
#'   so a mean is off by about a fourteenth of the row's spread.
#' @param data A data frame of real units, or `NULL` to plot only drawn ones.
#' @param columns Character vector of up to four numeric columns, or `NULL`.
#' @param ... Must be empty.
#' @inheritParams predict.nrgboost
#' @inheritParams simulate.nrgboost
#' @returns `simulate()` returns a table, a list of tables or a dm, as the model
#'   was given. `summary()` returns data frames of the `tables`, `links` and
#'   `rules`. `nobs()` counts units. The others are as for one table, and need a
#'   model with `id`: `logLik()` sums over units, and [nrg_impute()] uses all of
#'   a unit's rows.
#' @family fitting
#' @examples
#' set.seed(1)
#' fit <- nrgboost(as.data.frame(ChickWeight), id = "Chick", time = "Time")
#' fit
#' head(simulate(fit, 2))
#' plot(fit, data = ChickWeight)
#' @name nrgboost-linked
#' @export
simulate.nrg_linked <- function(
  object,
  nsim = 1,
  seed = NULL,
  ...,
  given = NULL,
  where = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_linked(object)
  check_count(nsim, 0, limits$rows)
  top <- top_table(object$schema)
  check_size(
    nsim / object$schema$sizes[[top]] * sum(object$schema$sizes),
    10,
    "`nsim`"
  )
  if (!is.null(given)) {
    given <- as_table(given, "given")
    for (name in setdiff(names(given), value_columns(object$schema, top))) {
      fail_argument(
        "`given` fixes a unit's own columns, and ",
        ticked(name),
        " is not one.",
        hint = paste0(
          "They are: ",
          ticked(value_columns(object$schema, top), 20),
          "."
        )
      )
    }
  }
  as_given(with_seed(
    seed,
    draw_database(object, nsim, new_run(num_threads), given, where)
  ))
}

check_linked <- function(model, verb = NULL) {
  check_model(model)
  if (!is.null(verb) && is.null(model$schema$flat)) {
    fail_argument(
      ticked(verb),
      " is for one table, and the model is of linked tables.",
      hint = "Join a child to its parent, and fit that table with `id`."
    )
  }
}

#' @rdname nrgboost-linked
#' @export
predict.nrg_linked <- function(
  object,
  newdata,
  target = NULL,
  type = "response",
  ...,
  probs = c(0.05, 0.5, 0.95),
  at = NULL,
  na = "unknown",
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_linked(object, "predict()")
  check_choice(type, setdiff(prediction_types, scoring_types))
  check_choice(na, c("state", "unknown"))
  check_probs(probs)
  read <- read_units(object, newdata, na)
  if (nrow(read$table) == 0) {
    fail_argument("`newdata` has no rows.")
  }
  predict_units(
    object,
    read,
    target,
    type,
    if (type == "cdf") at else probs,
    new_run(num_threads, effort = effort)
  )
}

#' @rdname nrgboost-linked
#' @export
logLik.nrg_linked <- function(
  object,
  newdata = NULL,
  ...,
  na = "unknown",
  effort = 1,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_linked(object, "logLik()")
  check_choice(na, c("state", "unknown"))
  if (is.null(newdata) && !is.null(object$log_lik)) {
    return(object$log_lik)
  }
  units_log_lik(
    object,
    read_units(object, newdata, na),
    na,
    new_run(num_threads, effort = effort)
  )
}

impute_units <- function(model, newdata, m, seed, run) {
  check_linked(model, "nrg_impute()")
  read <- read_units(model, newdata, "unknown")
  completed <- with_seed(
    seed %||% if (is.null(m)) model$seed,
    lapply(seq_len(m %||% 1), function(i) {
      if (nrow(read$table) == 0) {
        newdata
      } else {
        imputed_units(model, newdata, read, !is.null(m), run)
      }
    })
  )
  if (is.null(m)) completed[[1]] else completed
}

check_parts <- function(model, run) {
  roots <- Filter(length, lapply(model$parts, `[[`, "root"))
  findings <- Map(
    function(root, name) {
      root <- open_model(root)
      found <- judge_mixing(chain_memory(root, run), backend_of(root))
      found$check <- paste0(found$check, " of `", name, "`")
      found
    },
    roots,
    names(roots)
  )
  structure(
    list(
      findings = do.call(
        rbind,
        c(unname(findings), list(judge_faults(model$faults)))
      ),
      faults = model$faults
    ),
    class = "nrg_check"
  )
}

#' @rdname nrgboost-linked
#' @export
nobs.nrg_linked <- function(object, ...) {
  check_linked(object)
  object$schema$sizes[[top_table(object$schema)]]
}

#' @rdname nrgboost-linked
#' @export
summary.nrg_linked <- function(object, ...) {
  check_no_dots(...)
  check_linked(object)
  schema <- object$schema
  names <- names(schema$tables)
  side <- function(table, columns) {
    vapply(
      schema$links,
      function(link) {
        paste(in_table(link[[table]], link[[columns]]), collapse = " + ")
      },
      ""
    )
  }
  rules <- lapply(names, function(name) {
    part <- object$parts[[name]]
    rules <- c(
      rule_table(c(
        list(),
        part$root$rules,
        part$chain$formulas,
        part$chain$conditions
      ))$rule,
      if (!is.null(part$chain$unique)) {
        paste(
          "no repeat under a parent of",
          paste(part$chain$unique, collapse = ", ")
        )
      },
      sprintf("%s counts or totals its children", names(part$totals))
    )
    data.frame(table = rep(name, length(rules)), rule = rules)
  })
  structure(
    list(
      tables = data.frame(
        table = names,
        rows = unname(schema$sizes),
        public = names %in% schema$public,
        time = vapply(
          names,
          function(name) schema$time[[name]] %||% "",
          "",
          USE.NAMES = FALSE
        ),
        columns = vapply(
          names,
          function(name) listed(value_columns(schema, name), 8),
          "",
          USE.NAMES = FALSE
        )
      ),
      links = data.frame(
        child = side("child", "columns"),
        parent = side("parent", "keys")
      ),
      rules = do.call(rbind, rules)
    ),
    class = "summary.nrg_linked"
  )
}

schema_lines <- function(x) {
  tables <- x$tables
  notes <- paste0(
    ifelse(tables$public, ", public", ""),
    ifelse(nzchar(tables$time), paste(", by", tables$time), "")
  )
  c(
    "NRGBoost model of linked rows",
    strwrap(
      sprintf(
        "%s (%s%s): %s",
        tables$table,
        counted(tables$rows),
        notes,
        tables$columns
      ),
      indent = 2,
      exdent = 4
    ),
    paste0("  ", x$links$child, " -> ", x$links$parent)
  )
}

#' @rdname nrgboost-linked
#' @export
print.nrg_linked <- function(x, ...) {
  writeLines(schema_lines(summary(x)))
  invisible(x)
}

#' @export
print.summary.nrg_linked <- function(x, ...) {
  rules <- sprintf(
    "  %s: %s",
    x$rules$table,
    cli::ansi_strtrim(x$rules$rule, 100)
  )
  writeLines(c(schema_lines(x), if (length(rules) > 0) c("Rules", rules)))
  invisible(x)
}

# More lines than this make a tangle.
num_trajectories <- 30

#' @rdname nrgboost-linked
#' @export
plot.nrg_linked <- function(
  x,
  type = "trajectories",
  data = NULL,
  columns = NULL,
  ...
) {
  check_no_dots(...)
  check_linked(x, "plot()")
  check_choice(type, "trajectories")
  flat <- x$schema$flat
  numbers <- setdiff(
    names(Filter(
      function(column) column$kind == "number",
      x$parts$rows$chain$columns
    )),
    flat$time
  )
  columns <- columns %||%
    utils::head(intersect(c(flat$target, flat$names), numbers), 2)
  if (
    length(columns) == 0 || length(columns) > 4 || !all(columns %in% numbers)
  ) {
    fail_argument(
      "`columns` must be up to four numbers that vary within units: ",
      ticked(numbers, 10),
      "."
    )
  }
  tables <- list(Drawn = simulate(x, num_trajectories, seed = 1))
  if (!is.null(data)) {
    tables <- c(list(Real = as_table(data, "data")), tables)
    check_has_columns(tables$Real, c(flat$id, flat$time, columns), "data")
  }
  local_par(
    mfrow = c(length(columns), length(tables)),
    mar = c(3.5, 3.5, 2, 1),
    mgp = c(2.2, 0.7, 0)
  )
  for (column in columns) {
    plot_trajectories(
      lapply(tables, trajectories_of, flat, column),
      flat$time %||% "Row",
      column
    )
  }
  invisible(x)
}

trajectories_of <- function(table, flat, column) {
  unit <- number_units(table[[flat$id]])
  time <- if (is.null(flat$time)) {
    stats::ave(unit, unit, FUN = seq_along)
  } else {
    table[[flat$time]]
  }
  shown <- unique(round(seq(1, max(unit), length.out = num_trajectories)))
  rows <- intersect(order(unit, time), which(unit %in% shown))
  list(
    unit = unit[rows],
    x = if (is.factor(time)) as.integer(time)[rows] else time[rows],
    y = as.double(unclass(table[[column]]))[rows]
  )
}

plot_trajectories <- function(panels, xlab, ylab) {
  all <- function(name) do.call(c, unname(lapply(panels, `[[`, name)))
  for (title in names(panels)) {
    lines <- panels[[title]]
    graphics::plot(
      all("x"),
      all("y"),
      type = "n",
      xlab = xlab,
      ylab = ylab,
      main = title
    )
    colour <- grDevices::adjustcolor(
      if (title == "Real") data_colour else model_colour,
      0.6
    )
    for (rows in split(seq_along(lines$unit), lines$unit)) {
      graphics::lines(
        lines$x[rows],
        lines$y[rows],
        type = "o",
        pch = 20,
        cex = 0.4,
        col = colour
      )
    }
  }
}
