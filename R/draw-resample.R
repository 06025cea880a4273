# From weighted candidates to draws that count alike.
#
# A candidate that weighs a tenth of the heaviest is taken one time in ten. So a
# set of them *yields* its total weight over its heaviest, in draws that all
# differ. More are drawn until the yield is enough.

# One candidate of huge weight would leave no yield. So this share of the draws
# may be repeats of the heaviest. To cut those down instead would lose just the
# rows on which the weights have most to say.
repeated_share <- 0.01

# The one draw of a row is chosen from candidates that would yield this many
# more. Chosen from too few, it would be nearly as they are, and not as their
# weights say.
spare_yield <- 8

# Fewer draws of a row cannot show a chance of 1%, and are not worth the cost of
# a leak.
least_leaky_draws <- 100

# Past these, more draws repeat. That does no harm to an average.
most_candidates <- c(for_row = 512, for_draw = 64, for_average = 4)

# `count` draws for each of `rows` of the query. propose(query, rows, count)
# gives candidates with their `log_weights`. A draw has a weight of 0 if all its
# row's candidates had.
draw_by_weight <- function(propose, model, run, query, rows, count) {
  # Rows that are alike share their candidates.
  alike <- group_rows(c(
    asplit(query$codes[rows, , drop = FALSE], 2),
    take_rows(query$cells, rows)
  ))
  firsts <- rows[!duplicated(alike)]
  wanted <- count * tabulate(alike)
  # A solved input is weighted as if the evidence were firm.
  is_leaky <- wanted >= least_leaky_draws & !solves_input(model, query)[firsts]
  query <- with_leaks(model, reseeded(run), query, firsts[is_leaky])
  # The candidates of one batch take a few hundred megabytes at worst.
  size <- max(2^19 %/% length(query$cells), 4 * small_island_size)
  pieces <- rep(seq_along(wanted), ceiling(wanted / size))
  wanted <- pmin(wanted[pieces] - size * (sequence(tabulate(pieces)) - 1), size)
  batches <- split(
    seq_along(pieces),
    (cumsum(wanted + spare_yield) - 1) %/% size
  )
  parts <- lapply(unname(batches), function(at) {
    choose_candidates(propose, model, query, firsts[pieces[at]], wanted[at])
  })
  stack_parts(parts, rep(alike, each = count))
}

# The `cells` and `log_weights` of some parts, which hold the draws sorted by
# `keys`, in the draws' own order.
stack_parts <- function(parts, keys) {
  back <- order(order(keys))
  list(
    cells = unclass(take_rows(
      stack_tables(lapply(parts, `[[`, "cells")),
      back
    )),
    log_weights = unlist(lapply(parts, `[[`, "log_weights"))[back]
  )
}

choose_candidates <- function(propose, model, query, rows, wanted) {
  spare <- if (isTRUE(query$is_averaged)) "for_average" else "for_draw"
  most <- pmax(most_candidates[["for_row"]], most_candidates[[spare]] * wanted)
  # The response's weights are about 1 on average. Where they total far less,
  # the rows that explain it are rare, and none may have come up yet.
  least_total <- spare_yield * !solves_input(model, query)[rows]
  sizes <- wanted
  parts <- list()
  owner <- logs <- NULL
  while (any(sizes > 0)) {
    sizes <- rounded_up_sizes(sizes)
    for (at in split(which(sizes > 0), sizes[sizes > 0])) {
      draws <- propose(query, rows[at], sizes[at[1]])
      parts <- c(parts, list(draws$cells))
      owner <- c(owner, rep(at, each = sizes[at[1]]))
      logs <- c(logs, draws$log_weights)
    }
    found <- yields_of(logs, owner)
    tried <- tabulate(owner)
    short <- pmax(
      (wanted + spare_yield) / found$yield,
      least_total / found$total
    )
    sizes <- pmin(tried * pmin(1.05 * short - 1, 3), most - tried)
    sizes[!(short > 1 & found$yield > 0) %in% TRUE] <- 0
  }
  picks <- Map(
    function(at, count) at[resampled(found$weights[at] + 1e-300, count)],
    split(seq_along(owner), owner),
    wanted
  )
  picks <- unlist(picks, use.names = FALSE)
  list(
    cells = take_rows(stack_tables(parts), picks),
    log_weights = ifelse(logs[picks] > -Inf, 0, -Inf)
  )
}

# To eight sizes in each doubling, so that many rows are drawn in few calls. The
# least is a whole island of chains, which costs no more than one of them.
rounded_up_sizes <- function(sizes) {
  step <- pmax(2^(floor(log2(pmax(sizes, 1))) - 3), small_island_size)
  ceiling(pmax(sizes, 0) / step) * step
}

# The `weights`, of which each owner's heaviest is 1. Each owner has the `total`
# of its weights as they were, and their `yield`.
yields_of <- function(logs, owner) {
  sum_of <- function(x) sum_by(x, owner, max(owner))
  tops <- pmax(vapply(split(logs, owner), max, 1, USE.NAMES = FALSE), -1e300)
  weights <- exp(logs - tops[owner])
  totals <- sum_of(weights)
  # Newton's method finds the level above which the repeated share of the weight
  # lies. That level stands for one draw.
  level <- 0 * totals
  for (step in 1:12) {
    excess <- pmax(weights - level[owner], 0)
    level <- level +
      (sum_of(excess) - repeated_share * totals) / pmax(sum_of(excess > 0), 1)
  }
  list(
    weights = weights,
    total = totals * exp(tops),
    yield = totals / (level + 1e-300)
  )
}
