#' Differential privacy
#'
#' Describes the guarantee that [nrgboost()] or [nrg_syn()] is to give, as their
#' argument `privacy`. The model, and all that is drawn from it, may then be
#' published. `vignette("privacy")` has an example and the proof.
#'
#' @details
#' Two tables are neighbours if one has a unit that the other lacks: a row, or
#' with `id` all the rows of one id. Ids must match exactly, and a row with none
#' is left out. Only the columns' names, order, types and time zones, and
#' `domain`, are taken as public. All else is paid for from the budget: the
#' number of rows, levels, ranges, decimals and the presence of `NA`. So a
#' `domain` leaves more for the relations, and keeps rare levels and the order
#' of an ordered factor. A duration comes back in its domain's units, or in
#' seconds. Values outside a domain are clamped or pooled, silently.
#'
#' The noise comes from `openssl::rand_bytes()`, and no seed fixes it. Each call
#' spends the budget anew. Draws, predictions and the `m` copies of one fit are
#' free. No rule is sought, and declared ones hold. Nothing is checked against
#' the data: [nrg_compare()] does that, and its report is not private. The time
#' that a fit takes is not protected.
#'
#' @param epsilon Positive number. Lower is more private.
#' @param delta Number above 0 and under 1, well under one over the number of
#'   people.
#' @param domain A named list of what is publicly known of some columns, or
#'   `NULL`. Give a category's levels. For a number or a date, give its least
#'   and greatest values, or list every value if there are three or more.
#'   Include `NA` where it may occur.
#' @param max_rows Whole number up to 1,000, or `NULL` to spend some of the
#'   budget on choosing one, of at most 32.
#'   With `id`, only so many of a unit's first rows are used.
#' @returns A list of class `"nrg_privacy"`.
#' @family synthetic data
#' @examplesIf requireNamespace("openssl", quietly = TRUE)
#' people <- as.data.frame(Titanic)
#' people <- people[rep(1:32, people$Freq), 1:4]
#' privacy <- nrg_privacy(1, domain = lapply(people, levels))
#' nrg_syn(people, privacy = privacy)
#' @export
nrg_privacy <- function(epsilon, delta = 1e-9, domain = NULL, max_rows = NULL) {
  if (!is_number(epsilon) || epsilon <= 0) {
    fail_argument(
      "`epsilon` must be positive and finite, not ",
      describe(epsilon),
      "."
    )
  }
  if (!is_number(delta) || delta <= 0 || delta >= 1) {
    fail_argument(
      "`delta` must be above 0 and under 1, not ",
      describe(delta),
      "."
    )
  }
  check_count(max_rows, 1, 1000, null_ok = TRUE)
  if (!is.null(domain) && !(is.list(domain) && rlang::is_named2(domain))) {
    fail_argument(
      "`domain` must be a list by column, as `list(age = c(0, 99))`."
    )
  }
  domain <- Filter(length, as.list(domain))
  structure(
    list(
      epsilon = epsilon,
      delta = delta,
      domain = domain,
      max_rows = max_rows
    ),
    class = "nrg_privacy"
  )
}

why_not_private <- c(
  links = "one person may have rows in many tables",
  public = "it is for linked tables",
  keep = "kept columns are released as they are",
  strata = "the strata's values and sizes would be released",
  weights = "one row could then count for any number",
  validation = "held-out rows would choose the model without noise",
  num_trees = "the budget sets the number of trees",
  fake = "formats are learnt without noise"
)

check_private <- function(privacy, data, given) {
  if (!inherits(privacy, "nrg_privacy")) {
    fail_argument(
      "`privacy` must come from `nrg_privacy()`, not ",
      describe(privacy),
      "."
    )
  }
  check_installed("openssl", "for `privacy`")
  given$links <- given$links %||% if (is_linked_data(data)) TRUE
  given$weights <- given$weights %||% if (inherits(data, "survey.design")) TRUE
  for (name in intersect(
    names(why_not_private),
    names(Filter(length, given))
  )) {
    fail_argument(
      "`",
      name,
      "` would void the guarantee of `privacy`: ",
      why_not_private[[name]],
      "."
    )
  }
}

release_privately <- function(data, plan) {
  given <- c(plan, plan$structure, plan$settings)
  check_private(plan$privacy, data, given)
  model <- fit_privately(
    NULL,
    data,
    plan$privacy,
    plan$structure,
    plan$rules,
    plan$run
  )
  size <- model$schema$sizes[[top_table(model$schema)]]
  count <- plan[["k"]] %||% size
  check_drawn_size(model$schema, count * plan$m, "`k` times `m`")
  list(
    copies = lapply(seq_len(plan$m), function(i) {
      if (is.null(plan$into)) {
        as_given(draw_database(model, count, plan$run))
      } else {
        draw_into(plan$into, model, count, plan$run)
      }
    }),
    sizes = c(size, count),
    structure = structure_of(model$schema),
    checks = list(
      privacy = model$privacy,
      counts = if (is_one_table(model$schema)) "row" else "unit"
    )
  )
}
