# Interactions of three variables, such as a slope that differs by group. No two
# of the three need be related, so the pair term misses them, and boosting finds
# them late and leaves them weak.
#
# Each clear one gets trees over coarse grids of its variables, whose leaves
# tilt the model until it has the data's mean products. A *block* is the numbers
# of one tree's axes.

# A long table gives boosting rows enough to find its own.
count_triples <- function(num_rows) {
  round(12 * (1 - ramp(num_rows, 5000, 12000)))
}

# Suspects come likeliest first, so the search ends after this many in a row
# that chance would explain.
max_faint_triples <- 3

with_triples <- function(model, sample, run) {
  most <- count_triples(sum(sample$weights))
  axes <- if (most > 0) {
    axes_of(model, sum(sample$weights), relatedness(asplit(sample$rows, 2)))
  }
  if (length(axes) < 3) {
    return(model)
  }
  pool <- stored_states(with_samples(model, run), run)
  real <- scores_in(axes, sample$rows, sample$weights)
  drawn <- scores_in(axes, pool)
  precision <- crossprod(whitener(do.call(cbind, drawn)))
  num_failed <- num_faint <- 0
  sides <- triple_sides(real, drawn, precision)
  for (triple in suspected_triples(real, drawn, sample$weights)) {
    chances <- chances_of_triple(triple, sides, sample$weights)
    expected <- min(chances) * choose(length(axes), 3)
    num_faint <- if (expected > 0.1) num_faint + 1 else 0
    if (num_faint == max_faint_triples) {
      break
    }
    blocks <- blocks_around(triple, which.min(chances[1:3]), precision, drawn)
    if (expected >= 0.01 || length(model$triples) + length(blocks) > most) {
      next
    }
    products <- lapply(list(real = real, drawn = drawn), products_in, blocks)
    tilt <- fit_tilt(axes, blocks, products, pool, sample)
    num_failed <- num_failed + is.null(tilt)
    if (!is.null(tilt)) {
      model$triples <- c(
        model$triples,
        Map(
          function(block, leaves) grid_tree(model, run, axes[block], leaves),
          blocks,
          tilt$leaves
        )
      )
      pool <- moved_pool(model, run, pool, exp(tilt$energies))
      model <- with_stored_states(model, run, pool)
      drawn <- scores_in(axes, pool)
      sides <- triple_sides(real, drawn, precision)
    } else if (num_failed == 2) {
      # Its relations are too tight for coarse grids, and each try is slow.
      break
    }
  }
  model
}

products_of <- function(x, y) {
  x[, rep(seq_len(ncol(x)), ncol(y)), drop = FALSE] *
    y[, rep(seq_len(ncol(y)), each = ncol(x)), drop = FALSE]
}

# The blocks' `triple` products, and the `lower` ones of two axes that those
# bring with them. Each is a matrix, with the `owner` block of each column.
products_in <- function(scores, blocks) {
  powers <- lapply(scores, function(x) {
    if (attr(x, "is_graded")) cbind(x, x^2 - 1) else x
  })
  pairs <- lapply(blocks, utils::combn, 2, simplify = FALSE)
  owner <- rep(seq_along(blocks), lengths(pairs))
  pairs <- do.call(c, pairs)
  is_first <- !duplicated(pairs)
  is_triple <- lengths(blocks) == 3
  gathered <- function(sets, owner, factors) {
    parts <- lapply(sets, function(set) Reduce(products_of, factors[set]))
    structure(do.call(cbind, parts), owner = owner[owners_of(parts)])
  }
  list(
    triple = gathered(blocks[is_triple], which(is_triple), scores),
    lower = gathered(pairs[is_first], owner[is_first], powers)
  )
}

# Draws of the model, from those of the one before its last tilt.
moved_pool <- function(model, run, pool, weights) {
  picks <- sample.int(nrow(pool), replace = TRUE, prob = weights)
  swept(model, run, pool[picks, , drop = FALSE], 4)
}
