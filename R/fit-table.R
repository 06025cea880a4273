# A whole fit, from rows that have been read to a model that has checked itself.

# A fit to be released, or one of several tables, is checked elsewhere.
fit_boosted <- function(
  training,
  rules,
  chosen,
  num_trees,
  validation,
  run,
  is_checked = TRUE
) {
  chosen$min_count <- training$min_count
  validation <- read_validation(validation, training)
  mention_groups(rules, training)
  if (chosen$na == "unknown") {
    rules <- Filter(function(rule) !rule$is_gap, rules)
  }
  held <- if (is.data.frame(validation)) {
    without_computed(validation, rules)
  } else {
    validation
  }
  fit <- function(training, like = NULL) {
    fit_energy <- function(training) {
      if (is.null(like)) {
        fit_model(training, chosen, num_trees, held, run)
      } else {
        refit(like, training, length(like$trees), run)
      }
    }
    fit_with_rules(training, rules, fit_energy)
  }
  fit_joint <- function(training) {
    if (chosen$na == "unknown") {
      fit_through_gaps(training, rules, run, fit)
    } else {
      fit(training)
    }
  }
  model <- saying_each_once(fit_on_mended_rows(training, run, fit_joint))
  if (!is.null(training$target) && !isTRUE(chosen$focus == 0)) {
    # A response is learnt from the rows that have it, and not from their fills.
    shown <- model$shown
    gaps <- which_na(training$table[[training$target]])
    shown$weights[gaps] <- 0
    model$response <- fit_response(model, shown, validation, run)
  }
  if (is_checked) {
    model$faults <- faults_of_fit(model, model$shown, run)
  }
  if (is_checked && chosen$na == "state") {
    model$trends <- learn_trends(model$shown$table, model$rules)
  }
  model$shown <- model$validation$trial <- NULL
  model
}

# Under this share of the rows, a broken rule changes no answer noticeably.
least_mended_share <- 0.005

# A declared rule holds in every draw, even if the data break it. A model that
# had learnt those breaches would give one answer in its draws, which are
# mended, and another in its densities. So a first model mends the training rows
# as it would its draws, and a second learns from those.
fit_on_mended_rows <- function(training, run, fit) {
  model <- fit(training)
  declared <- Filter(
    function(rule) rule$origin == "declared",
    of_kind(model$rules, "condition")
  )
  rows <- which(breaks_any(declared, training$table))
  if (
    sum(training$weights[rows]) < least_mended_share * sum(training$weights)
  ) {
    return(model)
  }
  broken <- with_implied(model, take_rows(training$table, rows), "state")
  query <- drawing_query(model, new_table(list(), 1), "unknown")
  before <- new_draws(cells_of(model, broken), query, rep(1L, length(rows)))
  after <- mend_conditions(model, run, before)
  for (name in names(training$table)) {
    is_same <- vctrs::vec_equal(
      bare_table(before$cells[name]),
      bare_table(after$cells[name]),
      na_equal = TRUE
    )
    training$table[[name]] <- replace_cells(
      training$table[[name]],
      rows[!is_same],
      take_cells(after$cells[[name]], !is_same)
    )
  }
  fit(training)
}

# A table of validation rows gets the training rows' columns.
read_validation <- function(validation, training) {
  if (!is.data.frame(validation) && !is.matrix(validation)) {
    return(validation)
  }
  table <- as_table(validation, "validation")
  names(table) <- spelt_as(names(table), names(training$table))
  table <- with_na_kinds_like(table, names(training$table))
  check_has_columns(table, names(training$table), "validation")
  table[names(training$table)]
}

# Calls fit(training) on the columns that the rules do not compute, and adds the
# rules and those columns to its model. That also has the rows as they are
# `shown`, to check its draws against.
fit_with_rules <- function(training, rules, fit) {
  table <- training$table
  inside <- without_computed(table, rules)
  outside <- setdiff(names(table), names(inside))
  training$table <- new_table(c(inside, unclass(table)[outside]), nrow(table))
  training <- protect_numbers(training)
  computed <- unclass(training$table)[outside]
  training$table <- training$table[names(inside)]
  lookups <- Filter(function(rule) is_joint_lookup(rule$formula), rules)
  keys <- lapply(lookups, `[[`, "sources")
  model <- fit(c(training, list(rules = rules, lookup_keys = keys)))
  model$computed <- Map(
    learn_column,
    computed,
    outside,
    MoreArgs = list(
      rows = weigh_rows(training),
      num_bins = model$settings$num_bins
    )
  )
  model$column_names <- names(table)
  model$rules <- c(
    Filter(function(rule) !is_within_bundle(rule, model), rules),
    range_conditions(model$computed, rules)
  )
  model$changes <- describe_changes(training)
  model$seed <- draw_seed()
  if (isTRUE(training$min_count > 1)) {
    training$unblurred <- table
    table <- shown_table(model, training, computed)
  }
  training$table <- table
  model$shown <- training
  model
}

# A found condition on bundled columns holds already, unless they are a lookup's
# keys, which have every combination. Imputation still needs skip rules.
is_within_bundle <- function(rule, model) {
  variables <- variable_of(model)[match(rule$columns, names(model$columns))]
  rule$kind == "condition" &&
    rule$type %in% c("bound", "never") &&
    rule$origin == "found" &&
    length(variables) > 1 &&
    isTRUE(all(variables == variables[1])) &&
    !is_crossed(model$variables[[variables[1]]])
}

# The user's columns as `min_count` left them. The computed ones follow their
# blurred inputs, or each formula would seem to be broken.
shown_table <- function(model, training, computed) {
  cells <- complete_cells(model, cells_of(model, training$table))
  lost <- setdiff(names(computed), names(cells))
  new_table(c(cells, computed[lost])[model$column_names], nrow(training$table))
}
