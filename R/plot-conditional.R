# The plot of one column's distribution, given a row.

# A value with this share of the distribution is marked as a point mass.
least_marked_mass <- 0.04

plot_conditional <- function(model, run, table, columns) {
  column <- table_columns(model)[[columns]]
  row <- take_rows(table, 1)
  answer <- function(type, at) {
    predict_rows(model, run, row, column, type, at, "unknown", FALSE)
  }
  shape <- if (column$kind == "number") {
    smooth_shape(
      as.double(unlist(unclass(answer("quantile", stats::ppoints(1000))))),
      2 * half_step(column)
    )
  } else {
    list(
      points = column_axis(column)$place(decode_category(
        column,
        seq_len(column$num_values)
      )),
      masses = answer("bins", NULL)[seq_len(column$num_values)]
    )
  }
  if (anyNA(shape$masses)) {
    fail_argument(
      "The rules leave ",
      ticked(columns),
      " no value in the first row of `data`."
    )
  }
  axis <- column_axis(column)
  observed <- axis$place(row[[columns]] %||% NA)
  local_par(
    mar = pmax(graphics::par("mar"), c(3.5 + label_lines(axis), 0, 0, 0))
  )
  top <- max(shape$y %||% shape$masses)
  plot(
    range(
      shape$x,
      shape$points - axis$gap / 2,
      shape$points + axis$gap / 2,
      observed,
      na.rm = TRUE
    ),
    c(0, 1.08 * top),
    type = "n",
    xaxt = "n",
    xlab = "",
    ylab = if (is.null(shape$y)) "Probability" else "Density"
  )
  draw_shape(shape, top)
  graphics::abline(v = observed, col = data_colour, lwd = 2, lty = 2)
  graphics::title(
    xlab = shorten_labels(columns, 60),
    line = 2.2 + label_lines(axis)
  )
  axis$draw(1)
}

# From evenly spaced quantiles to a curve `x`, `y`, and `points` with `masses`.
smooth_shape <- function(quantiles, step) {
  if (anyNA(quantiles)) {
    return(list(masses = NA))
  }
  runs <- rle(quantiles)
  masses <- runs$lengths / length(quantiles)
  around <- pmax(c(0, masses[-length(masses)]), c(masses[-1], 0))
  is_point <- length(masses) <= 12 |
    masses >= pmax(least_marked_mass, 2.5 * around)
  rest <- rep(runs$values[!is_point], runs$lengths[!is_point])
  shape <- list(points = runs$values[is_point], masses = masses[is_point])
  if (length(rest) < 20) {
    return(shape)
  }
  curve <- stats::density(
    rest,
    max(stats::bw.nrd0(rest), step),
    from = min(rest),
    to = max(rest)
  )
  c(shape, list(x = curve$x, y = curve$y * length(rest) / length(quantiles)))
}

# Beside a density, a point mass has its chance written over it.
draw_shape <- function(shape, top) {
  heights <- shape$masses
  if (!is.null(shape$y)) {
    shade <- grDevices::adjustcolor(model_colour, 0.3)
    graphics::polygon(
      c(shape$x, rev(range(shape$x))),
      c(shape$y, 0, 0),
      col = shade,
      border = model_colour
    )
    heights <- top * sqrt(shape$masses)
    if (length(heights) > 0) {
      graphics::text(
        shape$points,
        heights,
        sprintf("%.0f%%", 100 * shape$masses),
        pos = 3,
        cex = 0.8
      )
    }
  }
  graphics::lines(
    shape$points,
    heights,
    type = "h",
    lwd = 3,
    col = model_colour
  )
  graphics::points(shape$points, heights, pch = 16, col = model_colour)
}
