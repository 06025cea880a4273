# A learner's scores: a mean, or the logits of classes. They are a ridge fit and
# then boosted trees, once for each fold. Each fold stops on its own held-out
# rows, and their mean predicts.
#
# A *lesson* has the `outcome`, `num_classes` (0 for a number), `weights`, each
# row's `fold`, and the `encoded` inputs. Rows of fold 0 are never held out.

fit_scores <- function(lesson, effort, run) {
  folds <- sort(setdiff(lesson$fold, 0))
  starts <- fit_ridges(lesson, folds, effort)
  grow <- function(k, settings) {
    boost_scores(lesson, starts[[k]], lesson$fold == folds[k], settings, run)
  }
  effort <- choose_tree_size(grow, length(folds), effort)
  lapply(seq_along(folds), function(k) {
    c(grow(k, effort), list(fold = folds[k]))
  })
}

# Larger trees are tried, with long steps, for as long as they do better. Where
# even those take many rounds, the steps stay long.
choose_tree_size <- function(grow, num_folds, effort) {
  trial <- effort
  trial$shrinkage <- 3 * effort$shrinkage
  trial$patience <- ceiling(effort$patience / 3)
  trial$max_rounds <- ceiling(effort$max_rounds / 3)
  best <- list(loss = Inf)
  for (size in effort$max_leaves[length(effort$max_leaves) > 1]) {
    trial$max_leaves <- size
    fits <- lapply(seq_len(min(num_folds, 2)), grow, trial)
    loss <- sum(vapply(fits, `[[`, 1, "loss"))
    if (loss >= best$loss) {
      break
    }
    rounds <- length(fits[[1]]$trees) / ncol(fits[[1]]$coefficients)
    best <- list(loss = loss, size = size, rounds = rounds)
  }
  effort$max_leaves <- best$size %||% effort$max_leaves[1]
  effort$shrinkage <- effort$shrinkage *
    clamp(2 * (best$rounds %||% 0) / trial$max_rounds, 1, 2)
  effort
}

boost_scores <- function(lesson, coefficients, is_held, settings, run) {
  start <- linear_scores(lesson$encoded$design, coefficients)
  outcome <- lesson$outcome
  # The trees' values are whole numbers of small units, so they need a scale.
  scale <- 1
  if (lesson$num_classes == 0) {
    scale <- sqrt(mean((outcome - start)^2)) + 1e-200
    outcome <- (outcome - start) / scale
    start <- 0 * start
  }
  # Of many inputs, each tree sees only some, which is as good and far quicker.
  settings$idle_share <- 1 -
    min(sqrt(few_inputs / ncol(lesson$encoded$rows)), 1)
  grown <- call_core(
    "descend",
    list(grid = lesson$encoded$grid, trees = list(), seed = draw_seed()),
    run,
    data = list(
      rows = lesson$encoded$rows,
      weights = lesson$weights * !is_held
    ),
    held = lesson$weights * is_held,
    outcome = as.double(outcome),
    num_classes = lesson$num_classes,
    scores = start,
    settings = settings
  )
  list(
    coefficients = coefficients,
    trees = grown$trees,
    scale = scale,
    loss = grown$loss * scale^2
  )
}

few_inputs <- 25

# A BLAS might round a row differently beside other rows.
linear_scores <- function(design, coefficients) {
  old <- options(matprod = "internal")
  on.exit(options(old))
  design %*% coefficients
}

# A column of chances for each class. Two classes have one logit.
softmax <- function(logits) {
  if (ncol(logits) == 1) {
    logits <- cbind(0, logits)
  }
  tops <- logits[cbind(seq_len(nrow(logits)), max.col(logits, "first"))]
  chances <- exp(logits - tops)
  chances / .rowSums(chances, nrow(logits), ncol(logits))
}

# More rows than this hardly move a slope.
max_ridge_rows <- 10000

# Each fold's coefficients, at the penalty that held-out rows choose.
fit_ridges <- function(lesson, folds, effort) {
  rows <- rows_by_weight(rep(1, length(lesson$outcome)), max_ridge_rows)
  weights <- lesson$weights[rows]
  targets <- ridge_targets(lesson$outcome[rows], lesson$num_classes)
  scaled <- standard_design(
    lesson$encoded$design[rows, , drop = FALSE],
    targets,
    effort$max_slopes
  )
  if (effort$frees_causes) {
    scaled <- with_causes_freed(scaled)
  }
  x <- scaled$x
  whole <- crossprod(x * sqrt(weights))
  tried <- lapply(folds, function(fold) {
    held <- which(lesson$fold[rows] == fold)
    x_held <- x[held, , drop = FALSE]
    squares <- whole - crossprod(x_held * sqrt(weights[held]))
    lapply(effort$penalties, function(penalty) {
      slopes <- fit_ridge(
        x,
        targets,
        replace(weights, held, 0),
        squares,
        penalty,
        lesson$num_classes
      )
      losses <- row_losses(
        x_held %*% slopes,
        lesson$outcome[rows[held]],
        lesson$num_classes
      )
      list(slopes = slopes, loss = sum(weights[held] * losses))
    })
  })
  losses <- lapply(tried, vapply, `[[`, 1, "loss")
  best <- which.min(Reduce(`+`, losses))
  lapply(tried, function(fits) scaled$to_design %*% fits[[best]]$slopes)
}

ridge_targets <- function(outcome, num_classes) {
  if (num_classes <= 2) {
    cbind(as.double(outcome))
  } else {
    1 * outer(outcome, seq_len(num_classes) - 1, "==")
  }
}

row_losses <- function(scores, outcome, num_classes) {
  if (num_classes == 0) {
    return(c(outcome - scores)^2)
  }
  -log(softmax(scores)[cbind(seq_along(outcome), outcome + 1)] + 1e-15)
}

# The intercept and the columns that say most, centred and scaled as `x`.
# `to_design` turns their slopes into those of the design.
standard_design <- function(design, targets, max_slopes) {
  centres <- colMeans(design)
  x <- design - rep(centres, each = nrow(design))
  spreads <- sqrt(colMeans(x^2))
  is_flag <- colSums(design != 0 & design != 1) == 0
  strengths <- rowSums(crossprod(x, targets)^2) / spreads^2
  usable <- which(spreads > 1e-12 * abs(centres) & is.finite(spreads))
  kept <- utils::head(usable[order(-strengths[usable])], max_slopes)
  # Scaling up a rare level's flag would free it from the penalty.
  spreads <- replace(spreads, is_flag, 0.5)[kept]
  to_design <- matrix(0, ncol(design), length(kept) + 1)
  to_design[1, ] <- c(1, -centres[kept] / spreads)
  to_design[cbind(kept, seq_along(kept) + 1)] <- 1 / spreads
  list(
    x = cbind(1, x[, kept, drop = FALSE] / rep(spreads, each = nrow(x))),
    to_design = to_design
  )
}

# A direction is a common cause if its variance is this many times the largest
# that unrelated columns would show. Only the first few are taken.
cause_margin <- 1.2
max_causes <- 3

# Fewer slopes than this need no heavy penalty.
least_cause_inputs <- 8

# Stretching a direction by this much divides its penalty by 100.
cause_stretch <- 10

# Twenty items of a survey each say little, so held-out rows choose a heavy
# penalty. That would also shrink their sum, which says much, and draws of the
# response would lose a third of it. So common causes are all but unpenalised.
with_causes_freed <- function(scaled) {
  x <- scaled$x[, -1, drop = FALSE]
  if (ncol(x) < least_cause_inputs) {
    return(scaled)
  }
  axes <- eigen(crossprod(x), symmetric = TRUE)
  noise <- mean(axes$values) * (1 + sqrt(ncol(x) / nrow(x)))^2
  count <- min(sum(axes$values > cause_margin * noise), max_causes)
  causes <- rbind(
    0 * seq_len(count),
    axes$vectors[, seq_len(count), drop = FALSE]
  )
  lapply(scaled, function(x) {
    x + (cause_stretch - 1) * tcrossprod(x %*% causes, causes)
  })
}

# For classes, steps with Bohning's bound on the curvature need one inverse, and
# momentum makes a few of them enough.
num_logit_steps <- 15

fit_ridge <- function(x, targets, weights, squares, penalty, num_classes) {
  penalty <- c(1e-8, rep(penalty, ncol(x) - 1))
  if (num_classes == 0) {
    return(solve_penalised(squares, crossprod(x, weights * targets), penalty))
  }
  bound <- if (num_classes == 2) 0.25 else 0.5
  inverse <- solve_penalised(bound * squares, diag(ncol(x)), penalty)
  logs <- log(colSums(weights * cbind(1 - targets, targets)) + 0.5)
  slopes <- matrix(0, ncol(x), ncol(targets))
  slopes[1, ] <- if (num_classes == 2) {
    diff(logs)
  } else {
    logs[-seq_len(num_classes)]
  }
  ahead <- slopes
  for (step in seq_len(num_logit_steps)) {
    scores <- x %*% ahead
    fitted <- if (num_classes == 2) stats::plogis(scores) else softmax(scores)
    moved <- ahead +
      inverse %*% (crossprod(x, weights * (targets - fitted)) - penalty * ahead)
    ahead <- moved + step / (step + 3) * (moved - slopes)
    slopes <- moved
  }
  slopes
}
