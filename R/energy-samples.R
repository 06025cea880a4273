# The samples that a model keeps, from which its chains start.

# Free draws of the model as it is opened, packed. If the stored ones are of
# more trees or another temperature, they are carried over.
starts_of <- function(model, run) {
  num_kept <- length(model$trees)
  is_whole <- length(model$later_trees) == 0 && temperature_of(model) == 1
  if (is_whole && length(model$starts) > 0) {
    return(model$starts)
  }
  remembered(model, c("starts", num_kept, temperature_of(model)), {
    call_core(
      "carry",
      model,
      run,
      trees = c(model$trees, if (length(model$starts) > 0) model$later_trees),
      starts = model$starts,
      num_kept = num_kept,
      count = 16384,
      seed = model$seed
    )
  })
}

# The same as a matrix of states.
stored_states <- function(model, run) {
  call_core("unpack_starts", model, run, starts = starts_of(model, run))
}

# Gives a model that has none its own samples.
with_samples <- function(model, run) {
  if (length(model$starts) == 0) {
    model$starts <- call_core(
      "carry",
      model,
      run,
      starts = raw(),
      num_kept = length(model$trees),
      count = model$settings$num_model_samples,
      seed = draw_seed()
    )
  }
  model
}

with_stored_states <- function(model, run, states) {
  model$starts <- call_core("pack_starts", model, run, rows = states)
  model
}

# Some `states`, each after so many sweeps of a chain of its own.
swept <- function(model, run, states, num_sweeps) {
  call_core(
    "sweep",
    model,
    run,
    rows = states,
    labels = seq_len(nrow(states)),
    num_sweeps = num_sweeps,
    seed = draw_seed()
  )
}

# Listing so many states takes a few hundredths of a second.
max_listed_states <- 2^15

# Among ranks, a pair term may put a mode where no chain goes. So in a small
# grid, exact draws take the place of the chains' `states`. They show that mode,
# which is then mended, or has the term refused.
exact_where_small <- function(model, run, states) {
  sizes <- model$grid$num_bins
  if (prod(sizes) > max_listed_states) {
    return(states)
  }
  rows <- arrayInd(seq_len(prod(sizes)), sizes) - 1L
  query <- list(codes = rows, restrictions = list())
  logs <- exact_masses("list", model, run, query)[, "estimate"]
  picks <- resampled(exp(logs - max(logs)), nrow(states))
  rows[picks[sample.int(length(picks))], , drop = FALSE]
}
