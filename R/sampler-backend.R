# One interface to both kinds of model. A backend is a list of:
#   title, fewest_trees
#   has_energy    whether it is a sum of energies, which chains can sweep, a
#                 temperature can scale and pseudo-likelihood can score
#   can_list      function(lanes, run): whether so much listing is affordable
#   masses, chances, means
#                 function(model, run, query, ...), for one chunk of a plan
#   draw          function(model, run, query, count, num_sweeps)
#   add_trees     function(model, sample, validation, num_trees, run)
#   count_start   function(model): the free values outside its trees

backend_of <- function(model) {
  if (is.null(model$uniform_share)) boosted_backend() else forest_backend()
}

# For each row: the `estimate` of the log of the sum of exp(energy) over the
# cells that it allows; its `se`; and whether it is already `normalised` by Z.
log_masses <- function(model, run, query) {
  answer_rows(model, run, query, backend_of(model)$masses)
}

# `summary` is a list of a function of this package and its further arguments.
# The function gets a chunk's chances, with the target's states in rows and the
# query's rows in columns, and returns a matrix with a row for each query row.
# If the run asks for `mc_se`, the errors follow in as many further columns.
# If it `keeps_groups`, each independent group's own summary follows instead.
#
# `chances_of` is a list like `summary`. Its function gives a chunk's chances in
# independent `groups`, and `pooled` if that is not their mean.
conditionals <- function(
  model,
  run,
  query,
  target,
  summary = list(t),
  chances_of = list(backend_of(model)$chances)
) {
  as_bare_matrix(answer_rows(
    model,
    run,
    query,
    summarise_chances,
    target = target,
    summary = summary,
    chances_of = chances_of
  ))
}

summarise_chances <- function(
  model,
  run,
  query,
  target,
  summary,
  chances_of = list(backend_of(model)$chances)
) {
  summarise <- function(chances) {
    do.call(summary[[1]], c(list(chances), summary[-1]))
  }
  answer <- do.call(
    chances_of[[1]],
    c(list(model, run, query, target), chances_of[-1])
  )
  pooled <- summarise(answer$pooled %||% mean_of_groups(answer$groups))
  if (isTRUE(run$keeps_groups)) {
    groups <- rep_len(lapply(answer$groups, summarise), num_error_groups)
    return(do.call(cbind, c(list(pooled), groups, list(answer$doubtful))))
  }
  errors <- if (run$mc_se) error_of_groups(lapply(answer$groups, summarise))
  cbind(if (run$mc_se) cbind(pooled, errors) else pooled, answer$doubtful)
}

# Like conditionals(), for each row's mean of `values`, one for each state.
conditional_means <- function(model, run, query, target, values) {
  as_bare_matrix(answer_rows(
    model,
    run,
    query,
    backend_of(model)$means,
    target = target,
    values = values
  ))
}

means_from_chances <- function(model, run, query, target, values) {
  summarise_chances(model, run, query, target, list(weigh_values, values))
}

# A BLAS might round a row differently beside other rows.
weigh_values <- function(chances, values) cbind(colSums(chances * values))

# A matrix with a column for each variable, counted from 0, and `count` rows for
# each query row, in order.
draw_states <- function(model, run, query, count, num_sweeps = NULL) {
  run <- reseeded(run)
  backend_of(model)$draw(model, run, query, count, num_sweeps)
}

count_parameters <- function(model) {
  splits <- vapply(
    c(model$sharp$trees, model$triples, model$trees),
    function(tree) length(tree$value) %/% 2,
    1
  )
  backend_of(model)$count_start(model) + sum(splits)
}
