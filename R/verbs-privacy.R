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
#'   `NULL`. Give a category's levels, and a number's or date's least and
#'   greatest values, or else all of three or more. Include `NA` where it may
#'   occur.
#' @param max_rows Whole number up to 1,000, or `NULL` to buy one of up to 32.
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

# These checks read names and types alone.
read_private_table <- function(formula, data, privacy, structure) {
  table <- as_table(collected(data), "data")
  if (length(structure$id) > 1) {
    fail_argument(
      "With `privacy`, `id` is the one column of the unit to protect."
    )
  }
  check_named_columns(table, "data")
  check_unique_names(names(table), names(table), "data")
  check_column_names(structure$id, table, "id")
  check_column_names(structure$time, table, "time")
  check_column_names(names(privacy$domain), table, "domain")
  if (is.null(structure$id) && !is.null(structure$time %||% privacy$max_rows)) {
    fail_argument("`time` and `max_rows` are of a unit's rows, and need `id`.")
  }
  chosen <- choose_columns(formula, names(table), rlang::quo(NULL))
  table <- table[names(table) %in% c(chosen$columns, unlist(structure))]
  if (
    !ncol(without_column(table, structure$id)) %in% seq_len(max_private_columns)
  ) {
    fail_limit("`privacy` takes from 1 to ", max_private_columns, " columns.")
  }
  Map(check_plain_column, lapply(table, without_cells), names(table))
  Map(
    check_domain,
    privacy$domain,
    table[names(privacy$domain)],
    names(privacy$domain)
  )
  table[] <- Map(in_public_form, table, privacy$domain[names(table)])
  if (!is.null(structure$id)) {
    table <- take_rows(table, which(is_known(table[[structure$id]])))
  }
  list(table = table, target = chosen$target)
}

# A column's type and shape, with nothing of its rows.
without_cells <- function(x) {
  if (prod(dim(x)[-1]) == 1) take_cells(x, integer()) else matrix(0, 1, 2)
}

# R chooses a duration's units, and marks a text's encoding, by the values.
in_public_form <- function(x, domain) {
  if (inherits(x, "difftime")) {
    units(x) <- if (is.null(domain)) "secs" else units(domain)
  }
  if (is.character(x)) as_utf8(x) else x
}

max_private_columns <- 500

check_domain <- function(domain, x, name) {
  known <- domain[!is.na(domain)]
  times_of <- function(x) intersect(time_classes, class(x))
  is_sound <- is.atomic(domain) &&
    length(known) %in% seq_len(limits$levels) &&
    if (is.logical(x)) {
      !anyNA(as.logical(known))
    } else {
      is_text(x) ||
        !is_text(known) &&
          all(is.finite(known)) &&
          identical(times_of(x), times_of(known))
    }
  if (!is_sound) {
    fail_argument(
      "The `domain` of ",
      ticked(name),
      " must be its levels, or finite bounds of its own type, not ",
      describe(domain),
      "."
    )
  }
}

# A model of the present format, but for its seal.
fit_privately <- function(formula, data, privacy, structure, rules, run) {
  privacy <- do.call(nrg_privacy, unclass(privacy))
  read <- read_private_table(formula, data, privacy, structure)
  blanks <- lapply(read$table, blank_of)
  own <- blanks[setdiff(names(blanks), structure$id)]
  unlisted <- setdiff(names(Filter(is_text, own)), names(privacy$domain))
  curator <- new_curator(read$table, privacy, length(unlisted))
  schema <- one_table(new_table(blanks, 0), container_of(data))
  reach <- 1
  if (!is.null(structure$id)) {
    flat <- c(structure[c("id", "time")], list(names = names(blanks)))
    units <- buy_sizes(curator, flat)
    reach <- privacy$max_rows %||% units$most
    flat$constant <- buy_constant(curator, flat, setdiff(names(own), flat$time))
    widen_vault(curator$vault, flat, reach)
    flat$container <- container_of(data)
    schema <- as_database(new_table(blanks, 0), flat)
  }
  columns <- private_columns(curator, own, privacy$domain, reach)
  joint <- private_joint(
    curator,
    columns,
    privacy,
    schema$flat,
    rules,
    reach,
    run
  )
  joint$target <- read$target
  schema <- schema_of(schema)
  schema$sizes[] <- c(
    if (!is.null(structure$id)) units$num_units,
    joint$num_rows
  )
  kind <- if (is.null(structure$id)) "energy" else "units"
  list(
    format = model_format,
    schema = schema,
    steps = list(list(
      kind = kind,
      table = top_table(schema),
      model = with_fields(joint, energy_fields)
    )),
    seed = draw_seed(),
    privacy = describe_privacy(privacy, curator, joint, structure$id, reach)
  )
}

private_joint <- function(curator, columns, privacy, flat, rules, reach, run) {
  domain <- privacy$domain
  if (!is.null(flat)) {
    domain[setdiff(
      c(lag_name(names(columns)), place_names),
      names(columns)
    )] <- TRUE
    columns <- widened_columns(columns, flat, reach)
  }
  rules <- declare_publicly(rules, columns)
  computed <- dependents_of(Filter(
    function(rule) !rule$in_grid,
    of_kind(rules, "computed")
  ))
  inside <- columns[setdiff(names(columns), computed)]
  inside <- with_one_way_counts(curator, inside, domain, reach)
  model <- independent_model(inside, noisy_num_rows(inside))
  model <- with_private_terms(model, curator, reach, run)
  chosen <- read_settings(NULL, NULL, NULL, 0, "state", nrg_control())
  model$settings <- complete_settings(chosen, model$num_rows, length(inside))
  nodes <- vapply(model$trees, function(tree) length(tree$variable), 1L)
  model$settings$max_leaves <- (max(nodes, 3) + 1) / 2
  c(
    model,
    list(
      rules = rules,
      computed = columns[computed],
      column_names = names(columns),
      history = numeric(length(model$trees))
    )
  )
}

# Rules are read against rows that are made up from the columns' bins. An
# equation computes its lone column, and any other rule is a condition on the
# draws.
declare_publicly <- function(rules, columns) {
  size <- 1000
  table <- new_table(
    lapply(columns, function(column) {
      bins <- sample.int(column$num_bins, size, replace = TRUE)
      decode_column(column, bins, stats::runif(size))
    }),
    size
  )
  terms <- lapply(as_rules(rules)$rules, function(rule) {
    split_conjunction(with_constants(rule, names(table)))
  })
  rules <- list()
  for (term in unlist(terms, recursive = FALSE)) {
    conditions <- declare_rule(term, table, names(table))
    taken <- unlist(lapply(of_kind(rules, "computed"), `[[`, "columns"))
    rules <- c(rules, as_public_formula(term, columns, taken) %||% conditions)
  }
  rules <- lapply(rules, c, exceptions = 0L, share = 1)
  c(
    inputs_first(of_kind(rules, "computed")),
    gates_first(of_kind(rules, "condition"))
  )
}

as_public_formula <- function(term, columns, taken) {
  sides <- if (rlang::is_call(term, "==", n = 2)) as.list(term)[-1]
  for (k in which(vapply(sides, is.symbol, NA))) {
    name <- as.character(sides[[k]])
    sources <- all.vars(sides[[3 - k]])
    is_number <- identical(columns[[name]]$kind, "number")
    if (is_number && length(sources) > 0 && !name %in% c(sources, taken)) {
      rule <- new_computed(name, sides[[3 - k]], sources, "declared")
      return(list(rule))
    }
  }
}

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
    caution(describe_lost(lost), hint = "Give a `domain`, or fewer columns.")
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
