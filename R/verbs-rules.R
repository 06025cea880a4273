#' Rules that every drawn row obeys
#'
#' Keeps impossible rows out of synthetic data, such as a stay that ends before
#' it starts. Write each rule as R code about one row, in the syntax of the
#' validate package. [nrgboost()] also finds the common ones unasked, and
#' `summary(fit)$rules` lists both.
#'
#' @details
#' * `total == price * quantity` **computes** a column from others.
#' * `end >= start` is an **order** or a **bound**.
#' * `if (sex == "male") is.na(pregnancies)` is an **implication**.
#'
#' With `id` or `links`, a rule may also speak of other rows:
#'
#' * `open == lag(close)` uses the **row before** under the same parent. That is
#'   `NA` in a first row. `lag(x, 2)` goes two rows back.
#' * `sum(role == "head") == 1` uses a **summary** of a parent's rows: the
#'   `sum()`, `min()`, `max()`, `mean()`, `any()` or `all()` of one argument.
#'   Among a parent's rules, a summary of a child's columns is over that child.
#' * `is_unique(patient, day)` says that these never repeat. In a child table it
#'   must name the id or the link.
#' * An ancestor's column is named as it is, with `.1` after it if the table has
#'   one of that name too, or as `table$column`.
#'
#' Any other condition on one row is taken too. A rule whose value is `NA` is
#' not broken, and `==` allows for rounding error, so 0.1 + 0.2 is 0.3. A draw
#' that breaks a rule has one cell redrawn, given the rest of its row, so that
#' the other columns keep their distribution. Only where that fails is the whole
#' row redrawn, at most about 100 times.
#'
#' A rule is stored without its environment. A name that is not a column is
#' replaced by its value at the fit. Functions must be those of base R,
#' validate's `in_range()`, `is_complete()` and `field_length()`, or written as
#' `package::name`. A validator's checks of types are left out. A rule that
#' training rows break gets a warning, and holds in the draws all the same: the
#' model learns from those rows as it would mend them.
#'
#' # Rules that are found
#'
#' A found *formula* changes how a column is written down, and loses nothing. In
#' each row, the column either has a value of its own, such as a cap or -999, or
#' is the formula plus a residual. The model learns which, so "staff pay half"
#' is kept. Formulas are sums, products, ratios, logs, other columns, groupings,
#' and lookups by up to three columns or parts of dates, such as a price list. A
#' combination that a lookup lacks is drawn about as often as new ones came in
#' the data. If none did, one that is asked for gets the lookup's middle value.
#' A formula is kept only if held-out rows are the likelier for it.
#' Running totals, and the points of a curve such as a spectrum, are each
#' written as a step from the one before.
#'
#' A found *constraint* says what never occurs:
#'
#' * an order between two columns, perhaps with a multiple or a margin, or a
#'   bound on a sum, where rows press against it;
#' * a skip, with `NA`, zero or a negative code, gated by levels, a threshold or
#'   two columns;
#' * pairs of levels, where 20 or more rows were expected, or where a level goes
#'   with only a few others and hardly ever with a new one;
#' * values that never repeat among some columns, such as ranks, or among a
#'   parent's rows;
#' * days of the week or of the month, local clock times, and the times of a
#'   panel's visits, where all units share them.
#'
#' Constraints hold in every verb: a predicted distribution is cut to what they
#' allow. They are about the rows seen, so one may forbid what is merely rare,
#' and a chance of 0 that rests on one gets a message. A declared rule outranks
#' a found formula, and that a found constraint. If `given` or `where` leaves no
#' way to meet a found rule, the rows are drawn without it, with a warning. No
#' row is ever lost to one. But columns that are `linked_to` one another have
#' only the combinations seen, so another can be `given`, and is an error in
#' `where`.
#'
#' In a wide table, each search takes the columns that are most related to some
#' other: 300 numbers for formulas, 100 for orders, curves and lookups, and 60
#' for pairs of levels and for ranks. A child table is searched in its context:
#' see [nrgboost-linked].
#'
#' # Computed columns
#'
#' A column that a formula gives exactly is not modelled. So the density of a
#' row is that of its other columns, times 1e-9 if it breaks the formula. A
#' formula that holds only up to its inputs' rounding is listed, and may be
#' declared, as `abs(total - (a + b)) <= 1.6`.
#'
#' The column still serves as a target, as an input, and in `given` and `where`.
#' Where that leaves the formula's inputs uncertain,
#' [predict()][predict.nrgboost] answers from draws. That takes from a hundredth
#' of a second a row up to a second, where one formula feeds another or there is
#' a response. If a found formula is not rounded and its inputs are, a value
#' that is typed with up to six digits stands for those near it: `bmi = 27` is
#' met to within 0.7%, and `log_age = 3.5` by the nearest age. The nearest also
#' serves where a rounded formula skips a value, as whole pounds skip 40.0 kg.
#'
#' @param ... Conditions, unquoted, or objects from
#'   `validate::validator()`.
#' @param detect `TRUE` to look for rules in the data too, or `FALSE`.
#' @param x An object from `nrg_rules()`.
#' @returns A list of class `"nrg_rules"`, for the `rules` argument of
#'   [nrgboost()], [nrg_syn()] or [nrg_compare()].
#' @family fitting
#' @examples
#' set.seed(1)
#' sales <- data.frame(price = round(runif(200, 5, 50), 2))
#' sales$quantity <- rpois(200, 3) + 1
#' sales$total <- sales$price * sales$quantity
#' fit <- nrgboost(sales, rules = nrg_rules(total <= 400), num_trees = 10)
#' summary(fit)$rules
#' simulate(fit, 3)
#' @export
nrg_rules <- function(..., detect = TRUE) {
  check_flag(detect)
  rules <- lapply(rlang::enquos(...), function(rule) {
    expr <- rlang::quo_get_expr(rule)
    env <- rlang::quo_get_env(rule)
    may_hold_rules <- !is.call(expr) || rlang::is_call(expr, "validator")
    value <- if (may_hold_rules) {
      tryCatch(eval(expr, env), error = function(e) NULL)
    }
    if (inherits(value, c("validator", "nrg_rules"))) {
      as_rules(value, env)$rules
    } else {
      list(list(expr = with_fields_quoted(expr), env = env))
    }
  })
  new_rules(do.call(c, c(list(list()), unname(rules))), detect)
}

#' @rdname nrg_rules
#' @export
print.nrg_rules <- function(x, ...) {
  writeLines(c(
    paste0(
      counted(length(x$rules), "rule"),
      if (x$detect) ", and any found in the data"
    ),
    vapply(x$rules, function(rule) paste0("  ", as_code(rule$expr)), "")
  ))
  invisible(x)
}
