# The plot of which columns depend on which.

plot_dependence <- function(losses) {
  columns <- rownames(losses)
  most <- max(losses, 0.1, na.rm = TRUE)
  labels <- shorten_labels(columns)
  size <- length(columns)
  scale <- clamp(17 / size, 0.4, 0.9)
  margin <- 2.5 + 0.45 * scale * max(nchar(labels))
  local_par(mar = c(margin, margin, 2.5, key_lines))
  graphics::image(
    seq_len(size),
    seq_len(size),
    sqrt(losses[, size:1]),
    zlim = c(0, sqrt(most)),
    col = shades(),
    axes = FALSE,
    xlab = "",
    ylab = "",
    main = "Nats lost when a column is shuffled"
  )
  draw_colour_key(function(share) signif(most * share^2, 2), "Nats")
  graphics::axis(
    1,
    seq_len(size),
    labels,
    las = 2,
    cex.axis = scale,
    tick = FALSE,
    line = -0.7
  )
  graphics::axis(
    2,
    size:1,
    labels,
    las = 1,
    cex.axis = scale,
    tick = FALSE,
    line = -0.7
  )
  graphics::title(xlab = "Shuffled", ylab = "Predicted", line = margin - 1.3)
  if (size <= 12) {
    shown <- ifelse(is.na(losses), "", decimals(losses, 2))
    graphics::text(
      row(losses),
      size + 1 - col(losses),
      shown,
      cex = 0.8 * scale
    )
  }
}

# A row for each shuffled column, and a column for each predicted one. It is NA
# within a variable.
dependence_matrix <- function(model, run, columns) {
  backend <- backend_of(model)
  if (!backend$has_energy) {
    fail_argument(
      "`type = \"dependence\"` is for boosted models, not ",
      backend$title,
      "s."
    )
  }
  variables <- variable_of(model)[match(columns, names(model$columns))]
  states <- model_states(model, run, 1024)
  score <- function(rows) {
    sample <- list(rows = rows, weights = rep(1, nrow(rows)))
    call_core("pseudo_likelihood", model, run, data = sample)[variables]
  }
  intact <- score(states)
  losses <- t(vapply(
    variables,
    function(j) {
      states[, j] <- states[sample.int(nrow(states)), j]
      replace(pmax(intact - score(states), 0), variables == j, NA)
    },
    intact
  ))
  `dimnames<-`(losses, list(shuffled = columns, predicted = columns))
}
