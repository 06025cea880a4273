# The plot of one column's distribution, given a row.

plot_conditional <- function(model, run, table, columns) {
  column <- table_columns(model)[[columns]]
  row <- take_rows(table, 1)
  chances <- predict_rows(
    model,
    run,
    row,
    column,
    "bins",
    NULL,
    "unknown",
    FALSE
  )
  chances <- chances[seq_len(column$num_values)]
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
  local_par(
    mar = pmax(graphics::par("mar"), c(3.5 + label_lines(axis), 0, 0, 0))
  )
  plot(
    range(limits, observed, na.rm = TRUE),
    c(0, max(heights)),
    type = "n",
    xaxt = "n",
    xlab = "",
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
  graphics::title(xlab = shortened(columns, 60), line = 2.2 + label_lines(axis))
  axis$draw(1)
  mark_cropping(1, column$kind == "number" & shown != c(1, column$num_values))
}
