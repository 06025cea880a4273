# The backend of boosted models.

boosted_backend <- function() {
  list(
    title = "NRGBoost model",
    fewest_trees = 0,

    has_energy = TRUE,
    can_list = function(lanes, run) lanes <= max(run$max_lanes, 1),
    masses = boosted_masses,
    chances = boosted_chances,
    means = boosted_means,
    draw = boosted_draw,
    add_trees = boost,
    count_start = count_start_values
  )
}

count_start_values <- function(model) {
  sum(model$grid$num_bins - 1) + sum(model$pair$weights != 0) / 2
}

boosted_masses <- function(model, run, query) {
  if (query$method == "list") {
    return(exact_masses("list", model, run, query))
  }
  sample_masses(model, run, query)
}

boosted_chances <- function(model, run, query, target) {
  if (query$method == "list") {
    return(exact_chances("list", model, run, query, target))
  }
  sample_chances(model, run, query, target)
}

boosted_means <- function(model, run, query, target, values) {
  if (query$method != "list") {
    return(means_from_chances(model, run, query, target, values))
  }
  means <- ask_core(
    "list_means",
    model,
    run,
    query,
    target = target - 1,
    bin_values = values
  )
  cbind(means, matrix(0, length(means), 1 + run$mc_se))
}
