# Completions: a query's rows with their unknown inputs filled in by the joint
# model, in several ways each. They come from the model and the row alone, and
# not from R's random state.
#
# They are a list of:
#   owner    the row of the query that each one completes
#   codes    as in a query. The response's stays as the query has it
#   cells    of every column
#   weights  a matrix. Its first column gives an answer, and the others give
#            those of independent groups, which show its error. Each sums to one
#            over an owner's completions
#   is_exact for each row of the query, whether none of its ways is left out

# Calls answer(completions, part of the query) on batches of rows, and binds the
# matrices that it returns. Those have a row for each row, which starts with its
# noise. Rows that are noisier than `tolerance` get more completions.
over_completions <- function(model, run, query, tolerance, answer) {
  t(refine_answers(run, query, tolerance, function(part, effort) {
    is_unknown <- part$codes[, -response_variable(model), drop = FALSE] < 0
    if (query$method != "list") {
      effort <- pmin(effort * effort_for_share(rowMeans(is_unknown)), 1000)
    }
    effort <- rep_len(effort, nrow(is_unknown))
    sizes <- ifelse(row_sums(is_unknown) > 0, num_completions * effort, 1)
    most <- count_batch_cells(response_column(model))
    batches <- split(
      seq_along(sizes),
      group_rows(list(effort, cumsum(sizes) %/% most))
    )
    answers <- lapply(unname(batches), function(rows) {
      batch <- c(query_rows(part, rows), method = query$method)
      answer(completions_of(model, run, batch, effort[rows[1]]), batch)
    })
    t(do.call(rbind, answers)[order(unlist(batches)), , drop = FALSE])
  }))
}

# Listed completions are spread evenly, so their answer is far surer than its
# groups make it seem. `limits` is chance_noise or log_noise.
is_doubtful <- function(query, noise, limits) {
  query$method != "list" & noise > limits[["doubtful"]]
}

# Their own noise adds a 64th of the variance that the unknown inputs leave.
# Listed ones are spread evenly, so half as many do better still.
num_completions <- 64

# The less of a row is known, the more its completions differ. Each further
# quarter of its inputs that is unknown doubles their number.
effort_for_share <- function(unknown) 2^pmax(ceiling(4 * unknown) - 1, 0)

completions_of <- function(model, run, query, effort) {
  found <- if (query$method == "list") {
    list_completions(model, run, query, round(num_completions / 2 * effort))
  } else {
    sample_completions(model, run, query, effort)
  }
  in_group <- outer(found$group, seq_len(num_error_groups), "==") |
    found$is_exact[found$owner]
  weights <- found$weight * cbind(1, in_group)
  totals <- rowsum(weights, found$owner)
  c(
    found[c("owner", "codes", "is_exact")],
    list(
      cells = completed_cells(model, query$known, found$owner, found$codes),
      weights = weights / totals[found$owner, , drop = FALSE]
    )
  )
}

sample_completions <- function(model, run, query, effort) {
  # schedule_for() gives twice as many chains for each unit of effort.
  schedule <- schedule_for(model, run, query$method, effort / 2)
  size <- schedule$island_size
  codes <- chunk_draws(model, run, query, "draw_given", size, schedule)
  owner <- rep(seq_len(nrow(query$codes)), each = size * schedule$num_islands)
  response <- response_variable(model)
  codes[, response] <- query$codes[owner, response]
  list(
    owner = owner,
    codes = codes,
    weight = rep(1, length(owner)),
    group = (seq_along(owner) - 1) %/% size %% num_error_groups + 1,
    is_exact = logical(nrow(query$codes))
  )
}

# Each unknown variable in turn takes all its states, with their exact chances.
# A row that then has over `count` completions keeps an even spread of them.
list_completions <- function(model, run, query, count) {
  run$max_lanes <- Inf
  codes <- query$codes
  owner <- seq_len(nrow(codes))
  weight <- rep(1, length(owner))
  is_exact <- rep(TRUE, length(owner))
  inputs <- setdiff(which(colSums(codes < 0) > 0), response_variable(model))
  for (j in inputs[order(model$grid$num_bins[inputs])]) {
    open <- which(codes[, j] < 0)
    shut <- which(codes[, j] >= 0)
    query$codes <- codes[open, , drop = FALSE]
    chances <- conditionals(model, inner_run(run), bare_query(query), j)
    parent <- rep(open, each = ncol(chances))
    kept <- thin_masses(c(t(chances * weight[open])), owner[parent], count)
    is_exact[kept$thinned] <- FALSE
    is_exact[owner[open]] <- is_exact[owner[open]] & has_lone_values(model, j)
    rows <- c(parent[kept$places], shut)
    codes <- codes[rows, , drop = FALSE]
    codes[seq_along(kept$places), j] <- (kept$places - 1L) %% ncol(chances)
    owner <- owner[rows]
    weight <- c(kept$weight, weight[shut])
  }
  # A heavy bin is tried at several of its values, and in every group.
  copies <- ifelse(is_exact[owner], 1, pmax(round(count * weight), 1))
  rows <- rep(order(owner), copies[order(owner)])
  list(
    owner = owner[rows],
    codes = codes[rows, , drop = FALSE],
    weight = (weight / copies)[rows],
    group = sequence(tabulate(owner[rows])) %% num_error_groups + 1,
    is_exact = is_exact
  )
}

# Whether each state of a variable is one value, as a level or an age in years
# may be, and not a range.
has_lone_values <- function(model, j) {
  columns <- model$columns[model$variables[[j]]$columns]
  all(vapply(
    lapply(columns, `[[`, "pieces"),
    function(pieces) !anyNA(pieces$exact) && !anyDuplicated(pieces$bin),
    NA
  ))
}

# The `places` of at most `count` of each owner's `masses`, with their new
# `weight`; and the owners that were `thinned` to that. An owner's masses lie
# together.
thin_masses <- function(masses, owner, count) {
  places <- which(masses > 0)
  masses <- masses[places]
  owner <- owner[places]
  runs <- rle(owner)
  run <- rep(seq_along(runs$lengths), runs$lengths)
  is_thinned <- runs$lengths > count
  # Choosing by the square root reaches further into the tails, which a known
  # response may make far likelier.
  sizes <- share_within(sqrt(masses), run) * count
  through <- pmin(pmax(cumsum(sizes) - (run - 1) * count, 0), count)
  # There is one mark in each stretch of 1. Marks at even steps could fall on
  # the same states of a second variable, again and again.
  marks <- seq_len(count) - 1 + even_places(seq_len(count), 1)
  hits <- diff(c(0, findInterval(through, marks) + (run - 1) * count))
  weight <- ifelse(is_thinned[run], hits * masses / sizes, masses)
  weight <- share_within(weight, run)
  list(
    places = places[weight > 0],
    weight = weight[weight > 0],
    thinned = runs$values[is_thinned]
  )
}

# The `known` cells of each owner, and the others from its completion's codes.
completed_cells <- function(model, known, owner, codes) {
  cells <- unclass(take_rows(known, owner))
  steps <- sequence(tabulate(owner))
  for (j in seq_along(model$variables)[-response_variable(model)]) {
    variable <- model$variables[[j]]
    columns <- model$columns[variable$columns]
    if (anyNA(unclass(known)[names(columns)], recursive = TRUE)) {
      cells[names(columns)] <- decode_variable(
        columns,
        variable,
        codes[, j] + 1L,
        cells[names(columns)],
        list(),
        even_places(steps, j + 1)
      )
    }
  }
  for (rule in of_kind(model$rules, "computed")) {
    if (anyNA(cells[[rule$dependent]])) {
      values <- computed_cells(rule, model, cells)
      cells[[rule$dependent]] <- fill_in(cells[[rule$dependent]], values)
    }
  }
  cells
}

# Each owner's mean of `x`, which has a value for each completion: first the
# whole one, and then each group's.
means_by_group <- function(completions, x) {
  unname(rowsum(completions$weights * x, completions$owner))
}

# The error of the first column of such means.
error_of_means <- function(means) {
  error_of_groups(lapply(seq_len(ncol(means))[-1], function(k) means[, k]))
}
