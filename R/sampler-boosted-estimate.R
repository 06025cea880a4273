# Sampled answers of a boosted model, and their Monte Carlo errors.
#
# Islands of chains reach a row by sequential Monte Carlo. They start from the
# model's stored samples, which are conditioned on one known cell at a time.
# Where nearly all cells are known, it is cheaper to anneal the few others.

# More effort means larger islands, then more of them, and longer runs.
schedule_for <- function(model, run, method, effort) {
  size <- min(16 * 2^floor(log2(effort)), 256)
  num_islands <- num_error_groups * round(16 * effort / size)
  anneals <- method == "anneal"
  new_schedule(
    size,
    num_islands,
    num_stages = round(8 * effort^0.25),
    num_sweeps = round(2 * effort^0.25),
    starts = if (anneals) raw() else starts_of(model, run),
    num_wanted = min(2 * size * num_islands, 4096)
  )
}

# Asks again, with more effort, for the rows whose noise is over `tolerance`.
# estimate(query, effort) returns a matrix with a column for each row, which
# starts with its noise.
refine_answers <- function(run, query, tolerance, estimate) {
  answers <- estimate(query, run$effort)
  for (effort in run$effort * c(4, 16)[run$effort * c(4, 16) <= 1000]) {
    rows <- which(!answers[1, ] <= tolerance / sqrt(run$effort))
    if (length(rows) > 0) {
      answers[, rows] <- estimate(query_rows(query, rows), effort)
    }
  }
  answers
}

# The noise over which a row gets more effort, and that over which its answer is
# in doubt.
chance_noise <- c(refined = 0.03, doubtful = 0.06)
log_noise <- c(refined = 0.15, doubtful = 0.5)

# An answer about a whole group, such as all women, is read more closely than
# one about a person, and there are few such groups to pay for. So where over
# this share of the columns is unknown, the noise must be so many times smaller.
broad_question <- list(unknown_share = 0.75, precision = 3)

# Noise is the error of a log mass, in nats.
sample_masses <- function(model, run, query) {
  answers <- refine_answers(
    run,
    query,
    log_noise[["refined"]],
    function(part, effort) {
      schedule <- schedule_for(model, run, query$method, effort)
      logs <- ask_core("estimate_masses", model, run, part, schedule = schedule)
      dim(logs) <- c(schedule$num_islands + 1, nrow(part$codes))
      pooled <- pool_islands(
        t(logs[-nrow(logs), , drop = FALSE]),
        num_error_groups
      )
      rbind(sqrt(pooled[, "se"]^2 + logs[nrow(logs), ]^2), pooled[, "estimate"])
    }
  )
  cbind(
    estimate = answers[2, ],
    se = answers[1, ],
    normalised = query$method == "condition",
    doubtful = answers[1, ] > log_noise[["doubtful"]]
  )
}

# Noise is the largest error of a level's chance, or of a cumulative one.
sample_chances <- function(model, run, query, target) {
  num_bins <- model$grid$num_bins[target]
  is_broad <- rowMeans(query$codes < 0) > broad_question$unknown_share
  answers <- refine_answers(
    run,
    query,
    chance_noise[["refined"]] / ifelse(is_broad, broad_question$precision, 1),
    function(part, effort) {
      schedule <- schedule_for(model, run, query$method, effort)
      batch <- (seq_len(nrow(part$codes)) - 1) %/%
        ceiling(2^22 / schedule$num_islands / num_bins)
      do.call(
        cbind,
        lapply(split(seq_along(batch), batch), function(rows) {
          groups <- chances_by_group(
            model,
            run,
            query_rows(part, rows),
            target,
            schedule
          )
          rbind(
            noise_of(groups, model$grid$ordered[target]),
            do.call(rbind, groups)
          )
        })
      )
    }
  )
  groups <- lapply(seq_len(num_error_groups) - 1, function(group) {
    answers[1 + group * num_bins + seq_len(num_bins), , drop = FALSE]
  })
  list(groups = groups, doubtful = answers[1, ] > chance_noise[["doubtful"]])
}

chances_by_group <- function(model, run, query, target, schedule) {
  chances <- ask_core(
    "estimate_chances",
    model,
    run,
    query,
    target = target - 1,
    schedule = schedule
  )
  dim(chances) <- c(
    model$grid$num_bins[target],
    schedule$num_islands,
    nrow(query$codes)
  )
  islands <- lapply(seq_len(schedule$num_islands), function(island) {
    matrix(chances[, island, ], ncol = nrow(query$codes))
  })
  unname(lapply(split(islands, seq_len(num_error_groups)), mean_of_groups))
}

noise_of <- function(groups, ordered) {
  errors <- t(error_of_groups(
    if (ordered) lapply(groups, running_sums) else groups
  ))
  errors[cbind(seq_len(nrow(errors)), max.col(errors, "first"))]
}

log_z_islands <- 16

# Past this standard error the islands disagree by a factor of e or more, and
# the error itself is no longer known.
max_trusted_se <- 1 / sqrt(log_z_islands)

# Estimates of log Z after each number of trees from 0, in rows. They come from
# fresh chains: the pool would flatter the trees that were fitted to it. A stage
# adds at least one tree, so effort goes into more islands too.
estimate_log_z <- function(model, run) {
  model <- with_first_trees(
    model,
    length(model$trees) + length(model$later_trees)
  )
  remembered(model, c("log_z", run$effort), {
    repeats <- ceiling(run$effort^0.7)
    usual <- max(32, length(model$trees) / 5, sum(model$pair$num_features) / 2)
    schedule <- new_schedule(
      256,
      log_z_islands * repeats,
      ceiling(usual * run$effort / repeats)
    )
    trace <- call_core(
      "estimate_log_z",
      model,
      run,
      schedule = schedule,
      seed = model$seed
    )
    pool_islands(matrix(trace, ncol = schedule$num_islands, byrow = TRUE))
  })
}
