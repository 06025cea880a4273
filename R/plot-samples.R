# Plots of the model's samples against data.

# How to show a column along an axis: `place` gives each value's coordinate,
# `edges` cut the axis into about `num_cells` cells, and `draw` labels it. With
# `values`, the axis leaves out their far tails.
column_axis <- function(column, values = NULL, num_cells = 30) {
  if (column$kind == "category") {
    labels <- shortened(column$labels[column$used], 12)
    return(list(
      place = function(x) encode_column(column, x, "unknown"),
      edges = 0:length(labels) + 0.5,
      gap = 0.7,
      draw = function(side) graphics::axis(side, seq_along(labels), labels)
    ))
  }
  place <- function(x) as_number(column, x)
  list(
    place = place,
    gap = 0,
    edges = number_cells(column$lattice, place(values %||% NA), num_cells),
    draw = function(side) {
      span <- graphics::par("usr")[if (side %% 2 == 1) 1:2 else 3:4]
      is_date <- column_inherits(column, c("Date", "POSIXct"))
      graphics::Axis(
        if (is_date) as_statistic(column, span) else span,
        side = side
      )
    }
  )
}

# On a lattice, cells hold equal numbers of its points, or the plot would
# ripple.
number_cells <- function(lattice, numbers, num_cells) {
  span <- c(lattice$min, lattice$max)
  if (!all(is.na(numbers))) {
    bulk <- stats::quantile(numbers, c(0.01, 0.99), na.rm = TRUE, names = FALSE)
    reach <- bulk + c(-0.3, 0.3) * diff(bulk)
    span <- if (diff(bulk) > 0) {
      c(max(span[1], reach[1]), min(span[2], reach[2]))
    } else {
      span
    }
  }
  if (lattice$step == 0) {
    span <- span + c(-1, 1) * (diff(span) == 0) * max(abs(span), 1)
    return(seq(span[1], span[2], length.out = num_cells + 1))
  }
  ends <- round(to_position(lattice, span))
  width <- ceiling((diff(ends) + 1) / num_cells)
  from_position(
    lattice,
    ends[1] - 0.5 + width * 0:ceiling((diff(ends) + 1) / width)
  )
}

cell_of <- function(axis, x) {
  cell <- findInterval(axis$place(x), axis$edges, rightmost.closed = TRUE)
  factor(cell, seq_len(length(axis$edges) - 1))
}

middles <- function(edges) edges[-1] - diff(edges) / 2

scatter <- function(axis, x) {
  axis$place(x) + axis$gap * stats::runif(length(x), -0.5, 0.5)
}

# Up to `count` rows of the columns to plot, or NULL with no data.
data_rows <- function(table, columns, count) {
  if (is.null(table)) {
    return(NULL)
  }
  check_has_columns(table, columns, "data")
  take_rows(table[columns], sample.int(nrow(table), min(nrow(table), count)))
}

plot_marginals <- function(model, engine, table, columns) {
  drawn <- model_rows(model, engine, 5000)
  real <- data_rows(table, columns, 1e5)
  local_par(
    mfrow = rev(grDevices::n2mfrow(length(columns))),
    mar = c(2, 2.2, 1.8, 0.5),
    mgp = c(1, 0.5, 0),
    tcl = -0.3
  )
  for (name in columns) {
    axis <- column_axis(model$columns[[name]], drawn[[name]])
    shares <- function(x) {
      if (!is.null(x)) as.vector(table(cell_of(axis, x))) / length(x)
    }
    edges <- axis$edges
    plot(
      range(edges),
      c(0, max(shares(drawn[[name]]), shares(real[[name]]))),
      type = "n",
      xaxt = "n",
      ann = FALSE,
      bty = "l"
    )
    if (!is.null(real)) {
      graphics::rect(
        edges[-length(edges)],
        0,
        edges[-1],
        shares(real[[name]]),
        col = "grey80",
        border = NA
      )
    }
    steps <- c(0, rep(shares(drawn[[name]]), each = 2), 0)
    graphics::lines(rep(edges, each = 2), steps, col = model_colour, lwd = 1.5)
    graphics::title(shortened(name), cex.main = 1)
    axis$draw(1)
  }
}

plot_pairs <- function(model, engine, table, columns) {
  real <- data_rows(table, columns, 1500)
  drawn <- model_rows(model, engine, max(nrow(real) %||% 1500, 100))
  axes <- Map(column_axis, model$columns[columns], drawn[columns])
  size <- length(columns)
  local_par(
    mfrow = c(size, size),
    mar = rep(0.2, 4),
    oma = c(2.5, 2.5, 0.5, 0.5),
    mgp = c(1, 0.6, 0)
  )
  for (panel in seq_len(size^2) - 1) {
    i <- panel %/% size + 1
    j <- panel %% size + 1
    plot(
      range(axes[[j]]$edges),
      range(axes[[i]]$edges),
      type = "n",
      xaxt = "n",
      yaxt = "n",
      ann = FALSE
    )
    rows <- if (i > j) drawn else real
    if (i == j) {
      centre <- mean(range(axes[[i]]$edges))
      graphics::text(centre, centre, shortened(columns[i], 16))
    } else if (!is.null(rows)) {
      graphics::points(
        scatter(axes[[j]], rows[[columns[j]]]),
        scatter(axes[[i]], rows[[columns[i]]]),
        pch = 16,
        cex = 0.5,
        col = grDevices::adjustcolor(
          if (i > j) model_colour else data_colour,
          0.5
        )
      )
    }
    if (i == size) {
      axes[[j]]$draw(1)
    }
    if (j == 1) axes[[i]]$draw(2)
  }
}

plot_density <- function(model, engine, table, columns) {
  is_number <- vapply(
    model$columns,
    function(column) column$kind == "number",
    NA
  )
  is_exact <- length(is_number) == 2 && all(is_number)
  drawn <- if (!is_exact) model_rows(model, engine, 20000)
  axes <- lapply(columns, function(name) {
    column_axis(model$columns[[name]], drawn[[name]], if (is_exact) 150 else 50)
  })
  density <- if (is_exact) {
    exact_density(model, engine, axes, columns)
  } else {
    unclass(table(Map(cell_of, axes, drawn[columns])))
  }
  density <- pmin(density, peak_level(density))
  graphics::image(
    axes[[1]]$edges,
    axes[[2]]$edges,
    sqrt(density),
    col = shades(),
    zlim = c(0, sqrt(max(density))),
    xaxt = "n",
    yaxt = "n",
    xlab = shortened(columns[1], 50),
    ylab = shortened(columns[2], 50)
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
  graphics::box()
}

# The level above which a fifth of the mass lies. Colours stop there, or one
# spike would wash out the rest.
peak_level <- function(density) {
  sorted <- sort(density)
  sorted[which.max(cumsum(sorted) >= 0.8 * sum(sorted))]
}

# The density of each cell's bins, spread evenly over them, so that single
# values do not show as stripes.
exact_density <- function(model, engine, axes, columns) {
  bins <- Map(
    function(column, axis) {
      encode_number(column, middles(axis$edges))
    },
    model$columns[columns],
    axes
  )
  cells <- as.list(expand.grid(bins, KEEP.OUT.ATTRS = FALSE))
  query <- new_query(
    model,
    stats::setNames(cells, columns)[names(model$columns)]
  )
  energies <- log_masses(engine, query)[, "estimate"] +
    query$clashes * log_clash_penalty
  widths <- Map(
    function(column, at) diff(column$edges)[at],
    model$columns[columns],
    bins
  )
  exp(energies - max(energies)) / outer(widths[[1]], widths[[2]])
}
