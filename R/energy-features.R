# The features of the pair term: a few functions of each variable's state.
#
# They are made white under the base, in order, so that a later one holds only
# what the earlier ones lack. The fit is to keep the data's relations and the
# base's smooth marginals, so it measures the data by features `in_data`, which
# are moved onto those.

# The cost of a fit grows with the square of the features, and its noise too. A
# wide table needs some for each variable, and three if it has the rows. Only
# the rows can pay for a spline.
count_features <- function(num_rows, num_variables, is_spline) {
  least <- ifelse(is_spline, 0, 1.5 * num_variables)
  for_width <- pmax(least, min(num_rows / 8, 3 * num_variables))
  round(pmin(pmax(4 * sqrt(num_rows), for_width), 600))
}

# Returns, as the core takes them, the `features`, their number in each
# variable, and which are spline terms.
learn_features <- function(model, sample) {
  num_rows <- sum(sample$weights)
  counts <- lapply(seq_along(model$variables), function(j) {
    sum_by(sample$weights, sample$rows[, j] + 1L, model$grid$num_bins[j])
  })
  offers <- Map(
    offer_features,
    model$variables,
    counts,
    MoreArgs = list(model$columns, model$training_rules)
  )
  offers <- with_level_scores(
    offers,
    kept_features(offers, num_rows),
    model,
    sample
  )
  is_kept <- kept_features(offers, num_rows)
  bases <- split(
    exp(model$grid$base / units_per_nat),
    rep(seq_along(offers), model$grid$num_bins)
  )
  white <- lapply(seq_along(offers), function(j) {
    values <- offers[[j]]$values[, is_kept[[j]], drop = FALSE]
    in_data <- whiten(values, counts[[j]] / num_rows)
    base <- bases[[j]] / sum(bases[[j]])
    features <- whiten(
      values[, in_data$kept, drop = FALSE],
      base,
      least = 0
    )$values
    is_spline <- offers[[j]]$is_spline[is_kept[[j]]][in_data$kept]
    moved <- if (model$grid$ordered[j]) {
      by_quantile(features, base, counts[[j]] / num_rows)
    } else {
      features
    }
    kept <- offers[[j]]$normality %||% 0
    list(
      features = features,
      in_data = kept * in_data$values + (1 - kept) * moved,
      is_spline = is_spline
    )
  })
  gathered <- function(name) unlist(lapply(white, `[[`, name))
  list(
    features = as.double(gathered("features")),
    in_data = as.double(gathered("in_data")),
    num_features = lengths(lapply(white, `[[`, "is_spline")),
    is_spline = as.logical(gathered("is_spline"))
  )
}

# For each variable, which of its `offers` the rows can pay for.
kept_features <- function(offers, num_rows) {
  ranks <- lapply(offers, `[[`, "rank")
  is_spline <- unlist(lapply(offers, `[[`, "is_spline"))
  is_kept <- rank(unlist(ranks), ties.method = "first") <=
    count_features(num_rows, length(offers), is_spline)
  split(
    is_kept,
    factor(rep(seq_along(ranks), lengths(ranks)), seq_along(ranks))
  )
}

least_flag_rows <- 5

# The commonest level is what the others are set against.
offer_levels <- function(counts) {
  levels <- order(-counts)[-1]
  is_common <- counts[levels] >= max(least_flag_rows, 0.001 * sum(counts)) |
    length(counts) == 2
  # A sweep weighs every feature at every level.
  levels <- utils::head(levels[is_common], clamp(8000 / length(counts), 4, 40))
  list(
    values = outer(seq_along(counts), levels, "=="),
    is_spline = logical(length(levels)),
    rank = (seq_along(levels) > 1) * (0.5 - log10(counts[levels] / sum(counts)))
  )
}

# For each bin, whether it is a point mass at one end, or beside a gap.
is_lone_value <- function(column) {
  if (column$kind != "number") {
    return(logical(column$num_bins))
  }
  is_single <- tabulate(column$pieces$bin, column$num_bins) == 1 &
    seq_len(column$num_bins) %in% column$pieces$bin[!is.na(column$pieces$exact)]
  is_single &
    c(column$walls, TRUE)[seq_len(column$num_bins)] &
    c(TRUE, column$walls)[seq_len(column$num_bins)]
}

# The `normal` score of each state, and the `main` one. That is the value
# itself, which makes regressions come back as they were, unless the values are
# so skewed or long-tailed that a few rows would decide it.
main_score <- function(values, counts) {
  shares <- counts / max(sum(counts), 1e-300)
  standard <- function(x) {
    x <- ifelse(shares > 0, x - sum((shares * x)[shares > 0]), 0)
    x <- x / max(abs(x), 1e-300)
    x / sqrt(max(sum(shares * x^2), 1e-300))
  }
  normal <- standard(stats::qnorm(pmin(
    pmax(cumsum(shares) - shares / 2, 1e-9),
    1 - 1e-9
  )))
  if (is.null(values)) {
    return(list(normal = normal, main = normal))
  }
  value <- standard(values)
  likeness <- sum(shares * value * normal)
  trust <- clamp((likeness - 0.88) / 0.06, 0, 1)
  list(
    normal = normal,
    main = trust * value + (1 - trust) * normal,
    normality = clamp((likeness - 0.975) / 0.015, 0, 1)
  )
}

# Gram and Schmidt's method, which drops a feature that adds next to nothing.
whiten <- function(values, shares, least = 1e-4) {
  white <- matrix(1, length(shares), 1)
  kept <- logical(ncol(values))
  for (k in seq_len(ncol(values))) {
    x <- as.double(values[, k])
    spread <- sum(shares * (x - sum(shares * x))^2)
    for (earlier in seq_len(ncol(white))) {
      x <- x - white[, earlier] * sum(shares * x * white[, earlier])
    }
    kept[k] <- sum(shares * x^2) > least * max(spread, 1e-6)
    if (kept[k]) {
      white <- cbind(white, x / sqrt(sum(shares * x^2)))
    }
  }
  list(values = signif(white[, -1, drop = FALSE], 7), kept = kept)
}

# Each state's mean features over the part of `base` that has the quantiles that
# it has in the data. Making them white in the data blurs tight relations less,
# but unless the column is nearly normal, its moments might be ones that no
# model has. A fit would chase those for ever.
by_quantile <- function(features, base, shares) {
  ends <- c(0, cumsum(shares))
  state <- findInterval(ends, c(0, cumsum(base)), all.inside = TRUE)
  before <- rbind(numeric(ncol(features)), running_sums(features * base))
  through <- before[state, , drop = FALSE] +
    features[state, , drop = FALSE] * (ends - c(0, cumsum(base))[state])
  diff(through) / pmax(shares, 1e-9)
}

# A variable's candidates, in the columns of `values`. Those of low `rank` are
# taken first. Levels alone would hide the relations of the columns that they
# determine, so those offer their own.
offer_features <- function(variable, counts, columns, rules = list()) {
  columns <- columns[variable$columns]
  offer <- offer_of_column(
    columns[[1]],
    variable$bins[, 1],
    counts,
    variable$ordered
  )
  if (length(counts) <= 4) {
    return(offer)
  }
  members <- if (!variable$ordered) {
    is_apart <- seq_along(columns) > 1 | columns[[1]]$ordered
    lapply(utils::head(which(is_apart), 12), function(member) {
      list(column = columns[[member]], bins = variable$bins[, member])
    })
  }
  followers <- lapply(
    of_kind(rules, "computed"),
    follower_of,
    variable,
    columns,
    counts
  )
  for (member in c(members, Filter(length, followers))) {
    more <- offer_of_column(
      member$column,
      seq_len(member$column$num_bins),
      sum_by(counts, member$bins, member$column$num_bins)
    )
    offer$values <- cbind(
      more$values[member$bins, , drop = FALSE],
      offer$values
    )
    offer$is_spline <- c(more$is_spline, offer$is_spline)
    offer$rank <- c(more$rank, offer$rank)
  }
  offer
}

# If a rule computes a column from this variable alone: that `column`, and its
# `bins` in the variable's states. A `season` is not in the grid, so its `day`
# must offer the flags. A smooth curve would keep half of a season's effect.
follower_of <- function(rule, variable, columns, counts) {
  branch <- rule$state$branches[[1]] %||% rule
  if (length(branch$sources) == 0 || !all(branch$sources %in% names(columns))) {
    return(NULL)
  }
  cells <- Map(decode_column, columns, asplit(variable$bins, 2), 0.5)
  values <- plain_values(evaluate_rule(rule, branch$formula, cells))
  is_valued <- !is.na(values) & !is.infinite(values)
  num_steps <- length(rle(values[is_valued])$lengths) - 1
  most <- if (variable$ordered) min(max_group_steps, sum(is_valued) / 2)
  if (num_steps < 1 || isTRUE(num_steps > most)) {
    return(NULL)
  }
  if (variable$ordered) {
    values <- as.character(values)
  }
  values[!is_valued] <- values[which.max(counts * is_valued)]
  column <- plain_column(values, rule$dependent)
  list(column = column, bins = encode_column(column, values, "state"))
}

# Finer bands, such as five years of age, differ little from a smooth curve.
max_group_steps <- 8

# `bins` and `counts` have an element for each state.
offer_of_column <- function(column, bins, counts, ordered = column$ordered) {
  if (!ordered || length(counts) <= 2) {
    return(offer_levels(counts))
  }
  is_value <- bins <= column$num_values
  shares <- counts / sum(counts)
  is_flagged <- !is_value |
    length(bins) > 8 & shares > 0.05 & is_lone_value(column)[bins]
  flagged <- utils::head(
    order(is_value, -shares)[is_flagged[order(is_value, -shares)]],
    3
  )
  score <- main_score(
    if (column$kind == "number") c(bin_means(column), 0)[bins],
    counts * !seq_along(bins) %in% flagged
  )
  splines <- lapply(c(0, 1, -1), function(knot) {
    sqrt(0.25 + (score$normal - knot)^2)
  })
  list(
    values = cbind(
      outer(seq_along(bins), flagged, "=="),
      score$main,
      do.call(cbind, splines)
    ),
    is_spline = rep(c(FALSE, TRUE), c(length(flagged) + 1, 3)),
    rank = c(1 - shares[flagged], 0, 1:3 + 0.9),
    normality = score$normality
  )
}
