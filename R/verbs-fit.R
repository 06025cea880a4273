# A whole fit, from rows that have been read to a model that has checked itself.

# A release checks its own rows, so its fits are not `always_checked`.
fit_boosted <- function(
  training,
  rules,
  chosen,
  num_trees,
  validation,
  run,
  always_checked = TRUE
) {
  chosen$min_count <- training$min_count
  validation <- read_validation(validation, training)
  fit_with <- function(rules) {
    held <- if (is.data.frame(validation)) {
      without_computed(validation, rules)
    } else {
      validation
    }
    fit <- function(training, like = NULL, is_last = TRUE) {
      fit_energy <- function(training) {
        if (is.null(like)) {
          fit_model(training, chosen, num_trees, held, run)
        } else {
          refit(like, training, length(like$trees), run)
        }
      }
      fit_with_rules(training, rules, run, fit_energy, is_checked && is_last)
    }
    if (chosen$na == "unknown") {
      saying_each_once(fit_through_gaps(training, rules, run, fit))
    } else {
      fit(training)
    }
  }
  rules <- protect_rules(rules_of(training, rules), training)
  mention_groups(rules, training)
  if (chosen$na == "unknown") {
    rules <- Filter(function(rule) !isTRUE(rule$is_gap), rules)
  }
  # Found rules are judged by checks: of the fit with them, and of one without.
  is_checked <- always_checked || any(vapply(rules, is_blamable, NA))
  model <- saying_each_once(without_harmful_rules(rules, fit_with))
  if (!is.null(training$target) && !isTRUE(chosen$focus == 0)) {
    # A response is learnt from the rows that have it, and not from their fills.
    shown <- model$shown
    gaps <- which_na(training$table[[training$target]])
    shown$weights[gaps] <- 0
    model$response <- fit_response(model, shown, validation, run)
  }
  model$shown <- model$validation$trial <- NULL
  model
}

# Fits with all the rules. If found ones are to blame for much of what is wrong,
# it fits again without those, and keeps the better model.
without_harmful_rules <- function(rules, fit_with) {
  model <- fit_with(rules)
  if (!any(vapply(rules, is_blamable, NA))) {
    return(model)
  }
  faults <- model$faults[model$faults$errors > blaming_errors, ]
  are_blamed <- lapply(rules, faults_blamed_on, faults)
  blamed <- rules[vapply(are_blamed, any, NA)]
  explained <- faults[Reduce(`|`, are_blamed), ]
  if (weight_of_faults(explained) <= blaming_share * weight_of_faults(faults)) {
    return(model)
  }
  plainer <- fit_with(without_rules(rules, blamed))
  if (weight_of_faults(plainer$faults) < weight_of_faults(model$faults)) {
    plainer
  } else {
    model
  }
}

# A second fit is slow, so it takes more than the least of faults. And where
# most of the faults' weight would stay, chance would pick the better fit.
blaming_errors <- 4.6
blaming_share <- 0.5

is_blamable <- function(rule) {
  rule$origin == "found" &&
    rule$kind %in% c("computed", "condition") &&
    !is_inner(rule)
}

# Whether each fault is in the column that the rule computes or mends.
faults_blamed_on <- function(rule, faults) {
  if (!is_blamable(rule)) {
    return(logical(nrow(faults)))
  }
  if (rule$kind == "computed") {
    is_in <- function(names) {
      (faults$first %in% names) + (faults$second %in% names)
    }
    # Without its formula, a column would be further out of order with its own
    # sources, as it would lose its ties with them.
    is_in(rule$dependent) > 0 &
      !(faults$kind == "order" & is_in(rule$sources) > 0)
  } else {
    faults$first %in% rule$dependent & faults$kind %in% c("value", "unmet")
  }
}

weight_of_faults <- function(faults) {
  worst <- faults[!duplicated(faults[c("first", "second")]), ]
  sum(pmin(worst$errors, 1e3)^2)
}

# A table of validation rows gets the training rows' columns.
read_validation <- function(validation, training) {
  if (!is.data.frame(validation) && !is.matrix(validation)) {
    return(validation)
  }
  table <- as_table(validation, "validation")
  names(table) <- spelt_as(names(table), names(training$table))
  check_has_columns(table, names(training$table), "validation")
  table[names(training$table)]
}

# Calls fit(training) on the columns that the rules do not compute, and adds the
# rules and those columns to its model.
fit_with_rules <- function(training, rules, run, fit, is_checked = TRUE) {
  table <- training$table
  inside <- without_computed(table, rules)
  outside <- setdiff(names(table), names(inside))
  training$table <- new_table(c(inside, unclass(table)[outside]), nrow(table))
  training <- protect_numbers(training)
  computed <- unclass(training$table)[outside]
  training$table <- training$table[names(inside)]
  model <- fit(c(training, list(rules = rules)))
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
    Filter(function(rule) !is_within_link(rule, model), rules),
    range_conditions(model$computed)
  )
  model$changes <- describe_changes(training)
  model$seed <- draw_seed()
  training$table <- if (
    is.null(training$min_count) || training$min_count == 1
  ) {
    table
  } else {
    shown_table(model, training, computed)
  }
  model$shown <- training
  if (is_checked) {
    model$faults <- faults_of_fit(model, training, run)
  }
  model
}

# A found condition on linked columns holds already. Imputation still needs skip
# rules.
is_within_link <- function(rule, model) {
  variables <- variable_of(model)[match(rule$columns, names(model$columns))]
  rule$kind == "condition" &&
    rule$type %in% c("bound", "never") &&
    rule$origin == "found" &&
    length(variables) > 1 &&
    isTRUE(all(variables == variables[1]))
}

# The user's columns as `min_count` left them. The computed ones follow their
# blurred inputs, or each formula would seem to be broken.
shown_table <- function(model, training, computed) {
  cells <- completed(model, cells_of(model, training$table))
  lost <- setdiff(names(computed), names(cells))
  new_table(c(cells, computed[lost])[model$column_names], nrow(training$table))
}
