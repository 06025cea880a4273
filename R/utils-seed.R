# R's random state.

# One draw from R's generator, from which the core derives all its streams.
draw_seed <- function() sample.int(.Machine$integer.max, 1)

random_state <- function() get0(".Random.seed", globalenv(), inherits = FALSE)

# Runs `code`, then puts R's random state back as it was.
keeping_random_state <- function(code) {
  before <- random_state()
  on.exit(
    if (!is.null(before)) {
      rlang::env_poke(globalenv(), ".Random.seed", before)
    } else {
      rlang::env_unbind(globalenv(), ".Random.seed")
    }
  )
  code
}

# Runs `code` from `seed`, and leaves the caller's stream alone. With no seed,
# it continues that stream.
with_seed <- function(seed, code) {
  bound <- .Machine$integer.max
  check_count(seed, -bound, bound, null_ok = TRUE)
  if (is.null(seed)) {
    return(code)
  }
  keeping_random_state({
    set.seed(seed)
    code
  })
}

# The "seed" attribute that stats::simulate() documents.
seed_attribute <- function(seed) {
  if (!is.null(seed)) {
    return(structure(seed, kind = as.list(RNGkind())))
  }
  if (is.null(random_state())) {
    stats::runif(1)
  }
  random_state()
}
