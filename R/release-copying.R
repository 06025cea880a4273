# Meeting `max_copying`: with fewer trees, and then with a smoother start.
#
# A *trial* model is fitted without some people. Its draws lie nearer to the
# others' rows than to theirs, as far as it copies. But that also depends on
# where those few happen to lie. The released model is fitted to everyone, so
# its own draws show that part, and the index compares the two.

# Each shrinks all but clear relations this much harder. Coarser bins would
# weaken the clear ones too.
stiffenings <- c(1, 4, 16)

# The share of the people that a trial is fitted without.
trial_held_share <- 0.2

# The index is noisy, so the choice aims under the limit.
copying_margin <- 0.9

# The `model`, the `tree_share` of its trees to draw with, and its `copying`.
least_smoothing <- function(database, whole, plan) {
  split <- split_people(database, plan$min_count)
  part <- silently(prepare_database(split$real, plan, whole))
  choice <- NULL
  for (stiffening in stiffenings) {
    held <- if (is_one_table(database)) split$holdout$tables[[1]]
    trial <- silently(fit_for_release(part, plan, stiffening, NULL, held))
    model <- fit_for_release(whole, plan, stiffening, trial)
    found <- most_trees_within(
      function(share) measure_copying(trial, model, split, share, plan$run),
      copying_margin * plan$max_copying,
      any(lengths(lapply(model$steps, function(x) x[["model"]]$trees)) > 0) &&
        is.null(owner_link(database, split$table))
    )
    # Smoothing that buys no privacy is not worth its cost.
    if (!is.null(choice) && found$copying > choice$copying - least_gain) {
      break
    }
    choice <- c(found, list(model = model, stiffening = stiffening))
    # Only a joint model of the people's own columns has a start to smooth.
    step <- Find(function(step) step$table == split$table, model$steps)
    if (choice$copying <= plan$max_copying || is.null(step[["model"]]$pair)) {
      break
    }
  }
  choice
}

# About half the index's error.
least_gain <- 0.015

# The largest table of people, whatever the order of the links.
split_table <- function(database) {
  names <- sort(private_tables(database), method = "radix")
  names <- Filter(
    function(name) identical(names(people_in(database, name)), name),
    names
  )
  has_children <- lengths(lapply(names, links_to, database = database)) > 0
  sizes <- vapply(database$tables[names], nrow, 1L)
  names[order(sizes < least_people, !has_children, -sizes)[1]]
}

# The `real` and `holdout` parts of a database, by the `table` of its people.
split_people <- function(database, min_count) {
  name <- split_table(database)
  people <- people_of_table(database, name)$ids
  # Both parts must have the same levels.
  database$tables[[name]] <- with_common_levels(list(
    table = database$tables[[name]],
    weights = rep(1, length(people[[1]])),
    people = people,
    context = setdiff(
      names(database$tables[[name]]),
      setdiff(value_columns(database, name), database$kept)
    ),
    min_count = if (isTRUE(database$is_counted)) 1 else min_count
  ))$table
  ids <- people[[1]]
  count <- clamp(trial_held_share * vctrs::vec_unique_count(ids), 1, 5000)
  is_held <- ids %in% unique(ids)[sample.int(length(unique(ids)), count)]
  list(
    real = database_rows(database, which(!is_held), name),
    holdout = database_rows(database, which(is_held), name),
    table = name
  )
}

# Enough to measure the index to 0.02, where that many are cheap to draw.
max_copying_draws <- 6000
max_copying_rows <- 15000

# The odds that a draw's nearest real row is one that its model saw, over those
# for a model that saw both parts, are the odds of the index's own definition.
measure_copying <- function(trial, model, split, tree_share, run) {
  sizes <- model$schema$sizes
  share <- min(
    max_copying_draws / sizes[[split$table]],
    max_copying_rows / sum(sizes[private_tables(model$schema)])
  )
  count <- ceiling(share * sizes[[top_table(model$schema)]])
  nearest <- vapply(
    list(trial, model),
    function(model) {
      request <- list(tree_share = tree_share)
      drawn <- silently(draw_database(model, count, run, request))
      parts <- c(split[c("real", "holdout")], list(synthetic = drawn))
      tables <- unit_tables(parts, split$table)
      nearer <- nearer_real(tables, run, max_copying_draws)
      c(sum(nearer), sum(1 - nearer)) + 0.5
    },
    c(0, 0)
  )
  log_odds <- sum(log(nearest) * c(1, -1, -1, 1))
  # A fit's own randomness adds about as much error as its draws do.
  c(copying = tanh(log_odds / 2), copying_error = sqrt(sum(1 / nearest) / 2))
}

# Copying grows about in step with the trees, so two measures place the limit.
most_trees_within <- function(copying_at, limit, has_trees = TRUE) {
  high <- copying_at(1)
  is_kept <- high[1] <= limit || !has_trees
  low <- if (is_kept) high else copying_at(0)
  share <- if (is_kept) {
    1
  } else if (low[1] >= limit) {
    0
  } else {
    (limit - low[[1]]) / (high[[1]] - low[[1]])
  }
  found <- if (share %in% 0:1) {
    low
  } else {
    (copying_at(share) + low + share * (high - low)) / 2
  }
  c(as.list(pmax(found, 0)), tree_share = share)
}
