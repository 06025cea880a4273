# The backend of density forests, whose answers are all exact.

forest_backend <- function() {
  list(
    title = "density forest",
    fewest_trees = 1,

    has_energy = FALSE,
    can_list = function(lanes, run) rep(TRUE, length(lanes)),
    masses = forest_masses,
    chances = forest_chances,
    means = means_from_chances,
    draw = forest_draw,
    add_trees = add_density_trees,
    count_start = function(model) 0
  )
}

forest_masses <- function(model, run, query) {
  exact_masses("forest_sum", model, run, query)
}

forest_chances <- function(model, run, query, target) {
  exact_chances("forest_sum", model, run, query, target)
}

forest_draw <- function(model, run, query, count, num_sweeps) {
  draw_in_jobs(model, run, query, count, 16384, "forest_draw")
}
