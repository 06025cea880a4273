# The simplest linear relations, tried one by one on a few rows: a column that
# equals or follows another, or equals the sum or the product of two. These are
# found even where they hold in only part of the rows.

# The time grows with the square, and with the cube, of the columns tried.
max_tied_columns <- c(pairs = 100, triples = 30)

probe_matrix <- function(views, count) {
  rows <- rows_by_weight(rep(1, length(views[[1]]$values)), count)
  do.call(cbind, lapply(views, function(view) as.double(view$values[rows])))
}

# Numbers compare with numbers, and dates with dates.
kind_of <- function(view) {
  paste(
    class(view$cells)[is.object(view$cells)],
    attr(view$cells, "units"),
    collapse = ""
  )
}

same_as <- function(view, other) {
  new_proposal(view$name, numeric_term(other$name, other$cells), other$name)
}

# Each column proposes the few others that it is most often at or near.
propose_pairs <- function(views) {
  views <- utils::head(
    Filter(function(view) view$num_distinct > 12, views),
    max_tied_columns[["pairs"]]
  )
  if (length(views) < 2) {
    return(NULL)
  }
  x <- probe_matrix(views, 400)
  kinds <- vapply(views, kind_of, "")
  unlist(
    recursive = FALSE,
    lapply(seq_along(views), function(j) {
      gaps <- x[, j] - x
      steps <- abs(
        gaps - gaps[c(nrow(x), seq_len(nrow(x) - 1)), , drop = FALSE]
      )
      ties <- colMeans(gaps == 0 & x[, j] != 0, na.rm = TRUE)
      near <- colMeans(
        steps < stats::median(views[[j]]$blur, na.rm = TRUE) / 2,
        na.rm = TRUE
      )
      # A copy is for links.
      is_copy <- colSums(is.na(x) != is.na(x[, j]) | (gaps != 0) %in% TRUE) == 0
      others <- which(
        kinds == kinds[j] & (ties >= 0.015 | near >= 0.5) & !is_copy
      )
      lapply(
        views[utils::head(others[order(-(ties + near)[others])], 3)],
        same_as,
        view = views[[j]]
      )
    })
  )
}

propose_triples <- function(views) {
  views <- utils::head(
    Filter(
      function(view) view$num_distinct > 2 && !is.object(view$cells),
      views
    ),
    max_tied_columns[["triples"]]
  )
  if (length(views) < 3) {
    return(NULL)
  }
  x <- probe_matrix(views, 120)
  pairs <- which(upper.tri(diag(ncol(x))), arr.ind = TRUE)
  unlist(
    recursive = FALSE,
    lapply(c("+", "*"), function(operator) {
      # Adding 0, or multiplying by 0 or 1, is no evidence of either.
      inputs <- replace(x, x == 0 | x == 1 & operator == "*", NA)
      results <- match.fun(operator)(
        inputs[, pairs[, 1], drop = FALSE],
        inputs[, pairs[, 2], drop = FALSE]
      )
      unlist(
        recursive = FALSE,
        lapply(
          which(vapply(views, `[[`, 1L, "num_distinct") > 30),
          function(j) {
            hits <- colSums(
              abs(results - x[, j]) <=
                0.51 * views[[j]]$step + 1e-12 * abs(x[, j]),
              na.rm = TRUE
            )
            hits[pairs[, 1] == j | pairs[, 2] == j] <- 0
            lapply(
              utils::head(order(-hits), min(sum(hits >= 0.15 * nrow(x)), 2)),
              function(k) {
                sources <- names(views)[pairs[k, ]]
                new_proposal(
                  names(views)[j],
                  call(operator, as.symbol(sources[1]), as.symbol(sources[2])),
                  sources
                )
              }
            )
          }
        )
      )
    })
  )
}

# Mending a long chain of orders, such as running totals, would push it one way.
# So each link of one is modelled by its step, if that is the simpler of the
# two. So is each point of a `curve`: in one unbroken chain, it is drawn smooth.
propose_steps <- function(views, orders, curve) {
  ends <- c(
    lapply(orders, `[[`, "columns"),
    Map(c, curve[-1], curve[-length(curve)], USE.NAMES = FALSE)
  )
  is_step <- function(pair) {
    high <- as.double(views[[pair[1]]]$values)
    steps <- high - views[[pair[2]]]$values
    isTRUE(
      stats::sd(steps, na.rm = TRUE) < 0.85 * stats::sd(high, na.rm = TRUE)
    )
  }
  ends <- Filter(is_step, ends)
  highs <- vapply(ends, `[`, "", 1)
  lows <- vapply(ends, `[`, "", 2)
  is_linked <- highs %in% lows | lows %in% highs
  is_inner <- highs %in% lows & lows %in% highs
  lapply(ends[is_linked & any(is_inner)], function(pair) {
    c(same_as(views[[pair[1]]], views[[pair[2]]]), is_step = TRUE)
  })
}
