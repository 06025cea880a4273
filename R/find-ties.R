# The simplest linear relations, tried one by one on a few rows: a column that
# equals or follows another, or equals the sum or the product of two. These are
# found even where they hold in only part of the rows.

same_as <- function(view, other) {
  formula <- if (other$is_number) {
    numeric_term(other$name, other$cells)
  } else {
    call("as.character", as.symbol(other$name))
  }
  new_proposal(view$name, formula, other$name)
}

# Each column proposes the few others that it is most often at or near.
propose_pairs <- function(views) {
  views <- most_related(
    Filter(function(view) view$num_distinct > max_few_values, views),
    "pairs"
  )
  if (length(views) < 2) {
    return(NULL)
  }
  x <- probe_matrix(views, num_probed_rows)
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
      # Of two exact copies, the second follows the first.
      is_copy <- colSums(is.na(x) != is.na(x[, j]) | (gaps != 0) %in% TRUE) == 0
      others <- which(
        kinds == kinds[j] &
          (ties >= 0.015 | near >= 0.5) &
          !(is_copy & seq_along(views) >= j)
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
  views <- most_related(
    Filter(
      function(view) view$num_distinct > 2 && !is.object(view$cells),
      views
    ),
    "triples"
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

# Columns of any type that all but always equal another. Only a joint model can
# bundle them.
propose_copies <- function(views) {
  rows <- rows_by_weight(rep(1, length(views[[1]]$values)), num_probed_rows)
  is_copy <- function(other, view) {
    if (other$name == view$name || other$is_number != view$is_number) {
      return(FALSE)
    }
    values <- other$values[rows]
    matches <- if (view$is_number) {
      abs(view$values[rows] - values) < 0.51 * view$step
    } else {
      view$values[rows] == values
    }
    isTRUE(mean(matches, na.rm = TRUE) >= nearly_all)
  }
  proposals <- lapply(Filter(Negate(is_context), views), function(view) {
    copied <- Filter(function(other) is_copy(other, view), views)
    lapply(copied, same_as, view = view)
  })
  unlist(unname(proposals), recursive = FALSE, use.names = FALSE)
}
