# Plots of what a column says about the target.

# Up to 40 levels of the column, or 24 numbers from its bulk.
effect_points <- function(column) {
  if (column$kind == "category") {
    return(decode_column(column, seq_len(min(column$num_values, 40)), 0.5))
  }
  shares <- column$masses %||% rep(1 / column$num_values, column$num_values)
  bins <- findInterval(seq(0.01, 0.99, length.out = 24), cumsum(shares)) + 1
  decode_column(column, unique(bins), 0.5)
}

# The target's distribution at each `value` of the column: averaged over rows of
# the table that are given that value, or with no table, given that value alone.
effect_table <- function(model, run, table, column, target) {
  points <- effect_points(column)
  rows <- data_rows(table, setdiff(names(table), target$name), 40) %||%
    new_table(list(), 1)
  # A column that is computed from this one would contradict its new value.
  rows <- rows[setdiff(names(rows), tied_to(model, column$name))]
  grid <- take_rows(rows, rep(seq_len(nrow(rows)), length(points)))
  grid[[column$name]] <- take_rows(
    list(points),
    rep(seq_along(points), each = nrow(rows))
  )[[1]]
  chances <- predict_rows(
    model,
    run,
    grid,
    target,
    "bins",
    NULL,
    "unknown",
    TRUE
  )[, seq_len(target$num_values), drop = FALSE]
  # A row that the rules forbid at a point has no answer there.
  chances[is.na(chances)] <- 0
  # Where the target is all but always NA, the model knows nothing of its
  # values.
  pooled <- rowsum(chances, rep(seq_along(points), each = nrow(rows)))
  is_shown <- rowSums(pooled) > 0.02 * max(rowSums(pooled))
  chances <- (chances / rowSums(chances))[
    rep(is_shown, each = nrow(rows)),
    ,
    drop = FALSE
  ]
  pooled <- t((pooled / rowSums(pooled))[is_shown, , drop = FALSE])
  summarise_effect(take_cells(points, which(is_shown)), pooled, chances, target)
}

# `pooled` has a column for each point, and `chances` as many rows for each.
summarise_effect <- function(points, pooled, chances, target) {
  point <- rep(seq_along(points), each = nrow(chances) / length(points))
  if (target$kind == "number") {
    band <- bin_quantiles(pooled, target, c(0.05, 0.95))
    means <- colSums(pooled * bin_means(target))
    return(data.frame(
      value = points,
      estimate = unname(means),
      low = band[, 1],
      high = band[, 2]
    ))
  }
  levels <- utils::head(order(-rowSums(pooled)), 5)
  do.call(
    rbind,
    lapply(if (length(levels) == 2) 2 else sort(levels), function(level) {
      band <- vapply(
        split(chances[, level], point),
        stats::quantile,
        numeric(2),
        c(0.05, 0.95),
        na.rm = TRUE
      )
      data.frame(
        value = points,
        level = target$labels[target$used][level],
        estimate = unname(pooled[level, ]),
        low = unname(band[1, ]),
        high = unname(band[2, ])
      )
    })
  )
}

tied_to <- function(model, name) {
  variables <- variable_of(model)
  bundled <- names(model$columns)[
    variables %in% variables[names(model$columns) == name]
  ]
  rules <- Filter(
    function(rule) name %in% rule$columns && is.null(rule$parts),
    of_kind(model$rules, "computed")
  )
  c(
    bundled,
    unlist(lapply(rules, function(rule) {
      if (rule$dependent == name) rule$inputs else rule$dependent
    }))
  )
}

# The effect of the first column, at each of a few values of the second.
effect_tables <- function(model, run, table, columns, target) {
  columns <- table_columns(model)[columns]
  if (length(columns) == 1) {
    return(effect_table(model, run, table, columns[[1]], target))
  }
  points <- effect_points(columns[[2]])
  at <- if (columns[[2]]$kind == "number") {
    c(0.1, 0.5, 0.9)
  } else {
    1:5 / length(points)
  }
  at <- unique(pmin(ceiling(at * length(points) - 1e-9), length(points)))
  table <- table %||% new_table(list(), 1)
  do.call(
    rbind,
    lapply(at, function(i) {
      rows <- unclass(without_column(table, tied_to(model, columns[[2]]$name)))
      rows[[columns[[2]]$name]] <- take_rows(
        list(points),
        rep(i, nrow(table))
      )[[1]]
      effects <- effect_table(
        model,
        run,
        new_table(rows, nrow(table)),
        columns[[1]],
        target
      )
      cbind(
        effects,
        by = paste(columns[[2]]$name, "=", format(points[i], digits = 3))
      )
    })
  )
}

level_colours <- c("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00")

# The axis fits the curves. `look` has the user's limits and labels.
plot_effect <- function(effects, column, target, has_data, look) {
  axis <- column_axis(column)
  labels <- trimws(paste(effects$level %||% "", effects$by %||% ""))
  curves <- split(
    effects,
    factor(rep_len(labels, nrow(effects)), unique(labels))
  )
  colours <- rep_len(level_colours, length(curves))
  is_number <- target$kind == "number"
  local_par(mar = c(3.5 + label_lines(axis), 4.5, 2.5, 1))
  plot(
    look$xlim %||% (range(axis$place(effects$value)) + c(-1, 1) * axis$gap / 2),
    look$ylim %||% grDevices::extendrange(effects$estimate, f = 0.15),
    type = "n",
    xaxt = "n",
    yaxt = if (is_number) "n" else "s",
    xlab = "",
    ylab = look$ylab %||%
      shorten_labels(paste0(if (!is_number) "Probability of ", target$name), 40)
  )
  Map(draw_curve, curves, colours, list(axis), column$kind == "number")
  axis$draw(1)
  if (is_number) {
    column_axis(target)$draw(2)
  }
  graphics::title(
    xlab = look$xlab %||% shorten_labels(column$name, 60),
    line = 2.2 + label_lines(axis)
  )
  graphics::mtext(
    paste("With other columns", if (has_data) "as in the data" else "unknown"),
    line = 0.3,
    cex = 0.75
  )
  if (any(nzchar(labels))) {
    graphics::legend(
      "topleft",
      shorten_labels(names(curves), 40),
      col = colours,
      lwd = 2,
      bty = "n",
      cex = 0.8
    )
  }
}

draw_curve <- function(curve, colour, axis, is_joined) {
  graphics::lines(
    axis$place(curve$value),
    curve$estimate,
    type = if (is_joined) "l" else "p",
    pch = 16,
    col = colour,
    lwd = 2
  )
}

plot_importance <- function(importances, target) {
  shown <- importances[rev(seq_len(min(nrow(importances), 20))), ]
  labels <- shorten_labels(shown$column, 28)
  local_par(mar = c(4, 1.5 + 0.42 * max(nchar(labels), 1), 1, 1))
  graphics::barplot(
    shown$importance,
    names.arg = labels,
    horiz = TRUE,
    las = 1,
    cex.names = 0.8,
    col = model_colour,
    border = NA,
    xlab = paste(
      "Nats of",
      shorten_labels(target$name),
      "lost when a column is unknown"
    )
  )
}
