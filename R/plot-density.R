# The plot of two columns' joint distribution.

plot_density <- function(model, run, table, columns) {
  is_number <- vapply(
    table_columns(model),
    function(column) column$kind == "number",
    NA
  )
  is_exact <- length(is_number) == 2 &&
    all(is_number) &&
    length(model$computed) == 0 &&
    is.null(model$response)
  drawn <- if (!is_exact) model_rows(model, run, 20000)
  axes <- lapply(columns, function(name) {
    column_axis(
      table_columns(model)[[name]],
      drawn[[name]],
      if (is_exact) 150 else 50
    )
  })
  density <- if (is_exact) {
    exact_density(model, run, axes, columns)
  } else {
    unclass(table(Map(cell_of, axes, drawn[columns])))
  }
  density <- pmin(density, peak_level(density))
  local_par(
    mar = pmax(
      graphics::par("mar"),
      c(3.5 + label_lines(axes[[1]]), 0, 0, key_lines)
    )
  )
  graphics::image(
    axes[[1]]$edges,
    axes[[2]]$edges,
    sqrt(density),
    col = shades(),
    zlim = c(0, sqrt(max(density))),
    xaxt = "n",
    yaxt = "n",
    xlab = "",
    ylab = shorten_labels(columns[2], 50)
  )
  real <- data_rows(table, columns, 1000)
  if (!is.null(real)) {
    graphics::points(
      scatter(axes[[1]], real[[1]]),
      scatter(axes[[2]], real[[2]]),
      pch = 16,
      cex = 0.4,
      col = data_colour
    )
  }
  axes[[1]]$draw(1)
  axes[[2]]$draw(2)
  graphics::title(
    xlab = shorten_labels(columns[1], 50),
    line = 2.2 + label_lines(axes[[1]])
  )
  graphics::box()
  draw_colour_key(
    function(share) paste0(signif(share^2, 2), ifelse(share == 1, "+", "")),
    "Relative\ndensity"
  )
}

# The level above which a fifth of the mass lies. Colours stop there, or one
# spike would wash out the rest.
peak_level <- function(density) {
  sorted <- sort(density)
  sorted[which.max(cumsum(sorted) >= 0.8 * sum(sorted))]
}

# The density of each cell's bins, spread evenly over them, so that single
# values do not show as stripes.
exact_density <- function(model, run, axes, columns) {
  bins <- Map(
    function(column, axis) {
      encode_number(column, midpoints(axis$edges))
    },
    model$columns[columns],
    axes
  )
  cells <- as.list(expand.grid(bins, KEEP.OUT.ATTRS = FALSE))
  query <- new_query(
    model,
    stats::setNames(cells, columns)[names(model$columns)]
  )
  energies <- log_masses(model, run, query)[, "estimate"] +
    query$clashes * log_clash_penalty
  widths <- Map(
    function(column, at) diff(column$edges)[at],
    model$columns[columns],
    bins
  )
  exp(energies - max(energies)) / outer(widths[[1]], widths[[2]])
}
