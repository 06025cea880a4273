#' Plot a model
#'
#' Pictures of a fitted model, in base graphics. The model is drawn in orange,
#' and `data` in grey.
#'
#' @param x A model from [nrgboost()] or [density_forest()].
#' @param type String:
#'   * `"learning"`: scores against the number of trees, on the training rows,
#'     on the validation rows and on `data`.
#'   * `"marginals"`: the distribution of each column.
#'   * `"pairs"`: synthetic rows below the diagonal, and `data` above it.
#'   * `"density"`: the joint distribution of two columns.
#'   * `"conditional"`: one column's distribution, given the first row of
#'     `data`.
#'   * `"dependence"`: how much worse each column is predicted when each other
#'     column is shuffled.
#' @param data A data frame or matrix to compare with, or `NULL`.
#' @param columns Character vector of the columns to show, or `NULL` for the
#'   first few: 12 marginals, 5 for pairs, 2 for a density, 25 for dependence,
#'   and the default target for a conditional.
#' @param ... Must be empty.
#' @inheritParams predict.nrgboost
#' @returns `x`, invisibly. R's random state is left as it was.
#' @examples
#' set.seed(1)
#' fit <- nrgboost(Petal.Width ~ ., iris, num_trees = 60)
#' plot(fit)
#' plot(fit, "marginals", iris)
#' plot(fit, "pairs", iris)
#' plot(fit, "density", iris, columns = c("Petal.Length", "Sepal.Width"))
#' plot(fit, "conditional", iris[51, ])
#' plot(fit, "dependence")
#' @export
plot.nrgboost <- function(
  x,
  type = "learning",
  data = NULL,
  columns = NULL,
  ...,
  num_trees = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  check_model(x)
  check_choice(type, c("learning", names(most_columns)))
  engine <- new_engine(x, num_threads, num_trees)
  table <- if (!is.null(data) || type == "conditional") {
    read_newdata(x, data, "data")
  }
  if (identical(nrow(table), 0L)) {
    fail("`data` has no rows.")
  }
  if (type == "learning") {
    plot_learning(x, engine, table)
    return(invisible(x))
  }
  columns <- columns_to_plot(x, type, columns)
  draw <- switch(
    type,
    marginals = plot_marginals,
    pairs = plot_pairs,
    density = plot_density,
    conditional = plot_conditional,
    dependence = plot_dependence
  )
  with_seed(1, draw(x, engine, table, columns))
  invisible(x)
}

most_columns <- c(
  marginals = 12,
  pairs = 5,
  density = 2,
  conditional = 1,
  dependence = 25
)

columns_to_plot <- function(model, type, columns) {
  has_values <- names(Filter(
    function(column) column$num_values > 0,
    model$columns
  ))
  if (type == "conditional") {
    columns <- columns %||% model$target
  }
  columns <- columns %||% utils::head(has_values, most_columns[[type]])
  for (column in columns) {
    check_choice(column, has_values, "columns")
  }
  fewest <- if (type %in% c("marginals", "conditional")) 1 else 2
  most <- switch(
    type,
    conditional = 1,
    density = 2,
    pairs = 10,
    marginals = 36,
    100
  )
  if (length(columns) < fewest || length(columns) > most) {
    fail(
      "`type = ",
      quoted(type),
      "` needs ",
      paste(unique(c(fewest, most)), collapse = " to "),
      " `columns`, not ",
      length(columns),
      "."
    )
  }
  columns
}

model_colour <- "#D55E00"
data_colour <- "grey35"

shortened <- function(text, width = 22) {
  text <- as.character(text)
  long <- which(nchar(text) > width)
  # Long names often differ only at the end, so the cut is in the middle.
  text[long] <- paste0(
    substr(text[long], 1, width %/% 2 - 1),
    "..",
    substring(text[long], nchar(text[long]) - width %/% 2 + 2)
  )
  text
}

# Sets graphical parameters until the calling function returns.
local_par <- function(..., env = parent.frame()) {
  old <- graphics::par(...)
  do.call(
    on.exit,
    list(rlang::call2(graphics::par, old), add = TRUE),
    envir = env
  )
}

plot_learning <- function(model, engine, table) {
  curves <- learning_curves(model, engine, table)
  if (length(curves) == 0) {
    fail("The learning curve of a density forest needs `data`.")
  }
  local_par(mfrow = c(1, length(curves)), mar = c(4, 4, 2.5, 1))
  for (name in names(curves)) {
    curve <- curves[[name]]
    plot(
      curve$trees,
      curve$score,
      type = "o",
      pch = 20,
      cex = 0.6,
      col = model_colour,
      main = name,
      xlab = "Trees",
      ylab = curve$label
    )
    graphics::abline(v = length(engine$trees), lty = 3)
  }
}

learning_curves <- function(model, engine, table) {
  fewest <- as.numeric(engine$is_forest)
  sizes <- unique(round(
    fewest + (length(engine$trees) - fewest) * (0:15 / 15)^2
  ))
  at_sizes <- function(score) {
    vapply(
      sizes,
      function(size) score(new_engine(model, engine$num_threads, size)),
      1
    )
  }
  curves <- list()
  if (!engine$is_forest) {
    log_z <- at_sizes(function(e) log_normaliser(model, e)[["estimate"]])
    gains <- c(0, cumsum(model$history))[sizes + 1] - log_z
    curves$Training <- list(
      trees = sizes,
      score = gains,
      label = "Log-likelihood gained, a row"
    )
  }
  if (!is.null(model$validation)) {
    scored <- which(!is.na(model$validation$scores))
    curves$Validation <- list(
      trees = scored - 1,
      score = model$validation$scores[scored],
      label = "Pseudo-likelihood, a cell"
    )
  }
  if (!is.null(table)) {
    scores <- at_sizes(function(e) {
      mean(row_log_densities(model, e, table, "state")$estimate)
    })
    curves$Data <- list(
      trees = sizes,
      score = scores,
      label = "Log-likelihood, a row"
    )
  }
  curves
}

plot_conditional <- function(model, engine, table, columns) {
  column <- model$columns[[columns]]
  row <- take_rows(table, 1)
  bins <- encode_table(model, row, "unknown", skip = columns)
  chances <- predict_column(model, engine, bins, column, "bins")[seq_len(
    column$num_values
  )]
  axis <- column_axis(column)
  edges <- if (column$kind == "number") {
    from_position(column$lattice, column$edges)
  } else {
    axis$edges
  }
  heights <- chances / diff(edges)
  # The far tails of a conditional would squeeze the rest.
  shown <- range(which(
    cumsum(chances) > 0.001 & cumsum(chances) - chances < 0.999
  ))
  observed <- axis$place(row[[columns]] %||% NA)
  limits <- if (column$kind == "number") edges[shown + 0:1] else edges
  plot(
    range(limits, observed, na.rm = TRUE),
    c(0, max(heights)),
    type = "n",
    xaxt = "n",
    xlab = shortened(columns, 60),
    ylab = if (column$kind == "number") "Density" else "Probability"
  )
  graphics::rect(
    edges[-length(edges)],
    0,
    edges[-1],
    heights,
    col = model_colour,
    border = NA
  )
  graphics::abline(v = observed, col = data_colour, lwd = 2, lty = 2)
  axis$draw(1)
}

plot_dependence <- function(model, engine, table, columns) {
  if (engine$is_forest) {
    fail("`type = \"dependence\"` is for boosted models, not density forests.")
  }
  losses <- dependence_matrix(model, engine, columns)
  labels <- shortened(columns)
  size <- length(columns)
  scale <- clamp(14 / size, 0.4, 0.9)
  margin <- 2.5 + 0.45 * scale * max(nchar(labels))
  local_par(mar = c(margin, margin, 2.5, 1))
  graphics::image(
    seq_len(size),
    seq_len(size),
    sqrt(losses[, size:1]),
    zlim = c(0, sqrt(max(losses, 0.1, na.rm = TRUE))),
    col = shades(),
    axes = FALSE,
    xlab = "",
    ylab = "",
    main = "Nats lost when a column is shuffled"
  )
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
    shown <- ifelse(is.na(losses), "", two_digits(losses))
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
dependence_matrix <- function(model, engine, columns) {
  variables <- variable_of(model)[match(columns, names(model$columns))]
  states <- model_states(model, engine, 1024)
  score <- function(rows) {
    sample <- list(rows = rows, weights = rep(1, nrow(rows)))
    call_core("pseudo_likelihood", engine, data = sample)[variables]
  }
  intact <- score(states)
  t(vapply(
    variables,
    function(j) {
      states[, j] <- states[sample.int(nrow(states)), j]
      replace(pmax(intact - score(states), 0), variables == j, NA)
    },
    intact
  ))
}

shades <- function() {
  grDevices::colorRampPalette(c("white", "#FDD9A0", model_colour))(64)
}

#' @rdname nrg_compare
#' @export
plot.nrg_compare <- function(x, ...) {
  panels <- list(
    Columns = cbind(x$columns, label = shortened(x$columns$column))
  )
  if (nrow(x$pairs) > 0) {
    labels <- paste(
      shortened(x$pairs$first, 12),
      "&",
      shortened(x$pairs$second, 12)
    )
    panels$Pairs <- cbind(x$pairs, label = labels)
  }
  local_par(
    mfrow = c(1, length(panels)),
    mar = c(4, 1, 2.5, 1),
    mgp = c(2.3, 0.7, 0)
  )
  for (name in names(panels)) {
    worst <- utils::tail(panels[[name]][order(panels[[name]]$distance), ], 20)
    graphics::dotchart(
      worst$distance,
      worst$label,
      xlim = c(0, max(worst$distance, worst$noise, 0.01)),
      pch = 21,
      bg = model_colour,
      cex = 0.75,
      main = name,
      xlab = "Distance (bar: noise)"
    )
    graphics::points(
      worst$noise,
      seq_len(nrow(worst)),
      pch = "|",
      col = data_colour
    )
  }
  invisible(x)
}
