# The private fitter. It is boosting with noise: choose the term on which the
# model is most wrong, measure that term's counts, and refit. It sees the data
# only through ask_curator().

# Shares of the budget. Learning the domain takes at most its share, by the part
# of the columns that need it. The others are shares of what is left.
budget_shares <- c(domain = 0.3, one_way = 0.12, choice = 0.15)

# `blanks` are the columns' types, and a unit has up to `reach` rows.
private_columns <- function(curator, blanks, domain, reach) {
  each <- budget_shares[["domain"]] * curator$rho / length(blanks)
  lapply(stats::setNames(nm = names(blanks)), function(name) {
    buy <- function(what, kind, share, query) {
      what <- paste0("The ", what, " of `", name, "`")
      ask_curator(curator, what, kind, share * each, reach, function(vault) {
        query(vault$table[[name]])
      })
    }
    private_column(blanks[[name]], name, domain[[name]], buy)
  })
}

# Gives each column its noisy `counts` and their `sd`. The bins for NA and
# "Other" that were added on the chance go, if they seem empty.
with_one_way_counts <- function(curator, columns, domain, reach) {
  sizes <- vapply(columns, `[[`, 1, "num_bins")^(2 / 3)
  share <- if (length(columns) > 1) budget_shares[["one_way"]] else 1
  Map(
    function(column, rho) {
      what <- paste0("Counts of `", column$name, "`")
      counts <- ask_curator(
        curator,
        what,
        "counts",
        rho,
        reach,
        function(vault) {
          bins <- private_bins(column, vault$table[[column$name]])
          tabulate(bins, column$num_bins)
        }
      )
      column[c("counts", "sd")] <- list(c(counts), attr(counts, "sd"))
      is_given <- !is.null(domain[[column$name]])
      if (is_given) column else without_empty_bins(column)
    },
    columns,
    share * rho_left(curator) * sizes / sum(sizes)
  )
}

without_empty_bins <- function(column) {
  is_empty <- column$counts < clear_count * column$sd
  size <- column$num_values
  drops_na <- size > 0 && is_empty[size + 1]
  drops_other <- identical(column$labels[size], "Other") &&
    size > 1 &&
    is_empty[size]
  dropped <- c(if (drops_other) size, if (drops_na) size + 1)
  if (drops_other) {
    blank <- with_prototype(character(), column$prototype)
    fewer <- listed_column(blank, column$name, column$labels[-size])
    column[names(fewer)] <- fewer
  }
  column$counts <- column$counts[!seq_along(column$counts) %in% dropped]
  column$has_na <- !drops_na
  column$num_bins <- length(column$counts)
  column$usual <- which.max(column$counts)
  column
}

# Every column's counts add up to the rows, with noise of their own.
noisy_num_rows <- function(columns) {
  totals <- vapply(columns, function(x) sum(x$counts), 1)
  variances <- vapply(columns, function(x) x$sd^2 * x$num_bins, 1)
  max(round(stats::weighted.mean(totals, 1 / variances)), 1)
}

# Shares near some noisy counts, with a little in every bin.
denoised_shares <- function(column, num_rows) {
  counts <- column$counts
  if (column$ordered && column$num_values > 8) {
    values <- seq_len(column$num_values)
    total <- max(num_rows - sum(pmax(counts[-values], 0)), 0)
    counts[values] <- shared_by_halves(counts[values], total, column$sd)
  }
  if (!column$ordered) {
    # A level that noise alone could fill may well be nobody's.
    counts <- counts * pmax(1 - (1.5 * column$sd / pmax(counts, 1e-9))^2, 0)
    counts <- counts * num_rows / max(sum(counts), 1e-9)
  }
  sorted <- sort(counts, decreasing = TRUE)
  floors <- (cumsum(sorted) - num_rows) / seq_along(sorted)
  least <- min(0.05 * column$sd, 0.002 * num_rows / column$num_bins)
  counts <- pmax(counts - floors[sum(sorted > floors)], 0) +
    max(least, 1e-6 * num_rows)
  counts / sum(counts)
}

# Splits a `total` between two halves, unevenly only as far as their counts
# differ by more than noise, and so on down.
shared_by_halves <- function(counts, total, sd) {
  size <- length(counts)
  if (size == 1) {
    return(total)
  }
  left <- seq_len(size %/% 2)
  share <- length(left) / size
  gap <- sum(counts[left]) - share * sum(counts)
  gap <- gap * max(1 - sd^2 * size * share * (1 - share) / gap^2, 0)
  own <- clamp(share * total + gap, 0, total)
  c(
    shared_by_halves(counts[left], own, sd),
    shared_by_halves(counts[-left], total - own, sd)
  )
}

independent_model <- function(columns, num_rows) {
  shares <- lapply(columns, denoised_shares, num_rows)
  variables <- lapply(seq_along(columns), function(j) {
    size <- columns[[j]]$num_bins
    is_ordered <- columns[[j]]$ordered || size <= 2
    list(columns = j, bins = cbind(seq_len(size)), ordered = is_ordered)
  })
  model <- list(columns = columns, variables = variables, trees = list())
  model$grid <- list(
    num_bins = unname(lengths(shares)),
    ordered = vapply(variables, `[[`, NA, "ordered"),
    walls = find_walls(model),
    base = as.integer(round(log(unlist(shares)) * units_per_nat))
  )
  c(model, list(num_rows = num_rows, shares = shares, seed = draw_seed()))
}

# More rounds measure more terms, each with more noise.
count_rounds <- function(num_columns, signal) {
  round(clamp(0.16 * num_columns * signal^(1 / 3), num_columns / 2, 150))
}

# The pool's own noise should be under that of the counts, as far as time
# allows.
private_pool_size <- function(signal) round(clamp(8 * signal, 16000, 120000))

# Returns the model with its `trees` and stored samples.
with_private_terms <- function(model, curator, reach, run) {
  signal <- model$num_rows * sqrt(max(rho_left(curator), 0)) / reach
  fit <- new_private_fit(model, private_pool_size(signal), run)
  usable <- which(model$grid$num_bins > 1)
  num_rounds <- if (length(usable) > 1) count_rounds(length(usable), signal)
  report <- progress_reporter("Measuring", run$verbose)
  for (round in seq_len(num_rounds %||% 0)) {
    if (round == 1 || round %% 10 == 0 && length(usable) > 14) {
      chosen <- lapply(fit$terms[-seq_along(model$columns)], `[[`, "set")
      sets <- candidate_sets(usable, chosen)
      fit$candidates <- lapply(sets, new_candidate, fit$ladders)
      fit$edition <- round
    }
    rho <- rho_left(curator) / (num_rounds - round + 1)
    fit <- refit_terms(with_next_term(fit, curator, rho, reach), 3)
    report(round / num_rounds)
  }
  finished_model(fit)
}

new_private_fit <- function(model, pool_size, run) {
  rows <- vapply(
    model$shares,
    function(x) sample.int(length(x), pool_size, TRUE, x) - 1L,
    integer(pool_size)
  )
  terms <- lapply(seq_along(model$columns), function(j) {
    column <- model$columns[[j]]
    list(
      set = j,
      key = toString(j),
      axes = list(axis_at(j, seq_len(column$num_bins) - 1L)),
      counts = model$shares[[j]] * model$num_rows,
      sd = column$sd,
      energies = 0 * column$counts
    )
  })
  list(
    model = model,
    run = run,
    terms = terms,
    ladders = unname(Map(ladder_of, model$columns, model$shares)),
    pool = even_pool(rows, model$num_rows)
  )
}

even_pool <- function(rows, num_rows) {
  list(rows = rows, weights = rep(num_rows / nrow(rows), nrow(rows)))
}

tally_terms <- function(fit, sample, terms) {
  call_core("tally", fit$model, fit$run, data = sample, terms = terms)
}

# The rows as the core takes them. Only a query may call this.
vault_sample <- function(vault, model) {
  if (is.null(vault$sample)) {
    bins <- Map(private_bins, model$columns, vault$table[names(model$columns)])
    rows <- matrix(as.integer(unlist(bins)) - 1L, ncol = length(bins))
    vault$sample <- list(rows = rows, weights = rep(1, nrow(rows)))
  }
  vault$sample
}

# Scores are whole numbers of these parts of a row.
score_parts <- 64

# What measuring a cell costs, as a share of the noise's mean size. It is under
# 1, as the ridge takes away some of the noise.
noise_price <- 0.7

with_next_term <- function(fit, curator, rho, reach) {
  candidates <- fit$candidates
  choosing <- budget_shares[["choice"]] * rho
  sd <- reach / sqrt(2 * (rho - choosing))
  num_cells <- lapply(candidates, `[[`, "num_cells")
  owner <- rep(seq_along(candidates), lengths(num_cells))
  order <- lengths(lapply(candidates, `[[`, "set"))[owner]
  # Pairs and triples are equally likely beforehand.
  prior <- -log(tabulate(order)[order]) * reach / sqrt(2 * choosing)
  price <- noise_price * sqrt(2 / pi) * sd * unlist(num_cells) - prior
  expected <- tally_terms(fit, fit$pool, candidates)
  scores <- function(vault) {
    if (!identical(vault$edition, fit$edition)) {
      vault$tables <- tally_terms(
        fit,
        vault_sample(vault, fit$model),
        candidates
      )
      vault$edition <- fit$edition
    }
    gap <- function(x, y) score_parts * x - round(score_parts * y)
    gaps <- Map(gap, vault$tables, expected)
    norms <- call_core(
      "coarse_norms",
      NULL,
      fit$run,
      tables = gaps,
      terms = candidates
    )
    unlist(norms) - round(score_parts * price)
  }
  what <- "Choosing a term"
  best <- c(ask_curator(
    curator,
    what,
    "choice",
    choosing,
    score_parts * reach,
    scores
  ))
  index <- best - match(owner[best], owner) + 1
  term <- term_of_candidate(candidates[[owner[best]]], index, fit$ladders)
  what <- paste("Counts of", ticked(names(fit$model$columns)[term$set]))
  counts <- ask_curator(
    curator,
    what,
    "counts",
    rho - choosing,
    reach,
    function(vault) {
      tally_terms(fit, vault_sample(vault, fit$model), list(term))[[1]]
    }
  )
  with_measured(fit, term, c(counts), attr(counts, "sd"))
}

# A term that is measured again has the mean of its counts, by their precision.
with_measured <- function(fit, term, counts, sd) {
  at <- match(term$key, vapply(fit$terms, `[[`, "", "key"))
  if (is.na(at)) {
    term <- c(term, list(counts = counts, sd = sd, energies = 0 * counts))
    return(`[[<-`(fit, "terms", c(fit$terms, list(term))))
  }
  term <- fit$terms[[at]]
  share <- term$sd^2 / (term$sd^2 + sd^2)
  term$counts <- term$counts + share * (counts - term$counts)
  term$sd <- sd * sqrt(share)
  fit$terms[[at]] <- term
  fit
}

# A ridge is this share of its term's noise, and at least so many of the pool's
# samples, which cannot place anything finer.
ridge_by_noise <- 0.25
ridge_by_pool <- 2.5

# Fits the terms by reweighting the pool, and then resamples and sweeps it.
refit_terms <- function(fit, num_passes) {
  size <- nrow(fit$pool$rows)
  least <- ridge_by_pool * fit$model$num_rows / size
  terms <- lapply(fit$terms, function(term) {
    `[[<-`(term, "ridge", max(ridge_by_noise * term$sd, least))
  })
  scaled <- call_core(
    "scale_terms",
    fit$model,
    fit$run,
    data = fit$pool,
    terms = terms,
    num_passes = num_passes
  )
  fit$terms <- Map(`[[<-`, terms, "energies", scaled[-1])

  sweep_pool(fit, fit$pool$rows[resampled(scaled[[1]], size), , drop = FALSE])
}

sweep_pool <- function(fit, rows) {
  rows <- call_core(
    "sweep_terms",
    fit$model,
    fit$run,
    rows = rows,
    terms = fit$terms,
    seed = draw_seed()
  )
  `[[<-`(fit, "pool", even_pool(rows, fit$model$num_rows))
}

# The last rounds measure nothing, and settle the fit on a larger pool.
num_settling_rounds <- 8

# The mean of the last rounds' energies has less of the pool's noise.
averaged_fit <- function(fit) {
  sums <- lapply(fit$terms, function(term) 0 * term$energies)
  for (round in seq_len(2 * num_settling_rounds)) {
    fit <- refit_terms(fit, 2)
    if (round > num_settling_rounds) {
      sums <- Map(function(sum, term) sum + term$energies, sums, fit$terms)
    }
  }
  means <- lapply(sums, `/`, num_settling_rounds)
  fit$terms <- Map(`[[<-`, fit$terms, "energies", means)
  # Sharp terms mix slowly, so draws need all the samples that the pool has.
  size <- nrow(fit$pool$rows)
  rows <- rep_len(sample.int(size), max(size, max_starts))
  fit <- sweep_pool(fit, fit$pool$rows[rows, , drop = FALSE])
  sweep_pool(fit, fit$pool$rows)
}

finished_model <- function(fit) {
  fit <- averaged_fit(fit)
  model <- fit$model
  terms <- Filter(function(term) length(term$energies) > 1, fit$terms)
  # The core sums energies in 32 bits.
  most <- min(4000 / length(terms), 30)
  model$trees <- lapply(terms, function(term) {
    energies <- pmin(pmax(term$energies, -most), most)
    call_core(
      "grid_tree",
      model,
      fit$run,
      axes = term$axes,
      energies = energies
    )
  })
  with_stored_states(model, fit$run, fit$pool$rows)
}
