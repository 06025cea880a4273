# Plots of the model's samples against data.

# Up to `count` rows of the columns to plot, or NULL with no data.
data_rows <- function(table, columns, count) {
  if (is.null(table)) {
    return(NULL)
  }
  check_has_columns(table, columns, "data")
  take_rows(table[columns], sample.int(nrow(table), min(nrow(table), count)))
}

plot_marginals <- function(model, run, table, columns) {
  drawn <- model_rows(model, run, 5000)
  real <- data_rows(table, columns, 1e5)
  local_par(
    mfrow = rev(grDevices::n2mfrow(length(columns))),
    mar = c(2, 2.2, 1.8, 0.5),
    oma = graphics::par("oma") + c(1.5, 0, 0, 0),
    mgp = c(1, 0.5, 0),
    tcl = -0.3
  )
  for (name in columns) {
    axis <- column_axis(table_columns(model)[[name]], drawn[[name]])
    shares <- function(x) {
      if (!is.null(x)) as.vector(table(cell_of(axis, x))) / length(x)
    }
    edges <- axis$edges
    graphics::par(mar = c(2 + 0.8 * label_lines(axis), 2.2, 1.8, 0.5))
    headroom <- if (table_columns(model)[[name]]$has_na) 1.3 else 1
    plot(
      range(edges),
      c(0, headroom * max(shares(drawn[[name]]), shares(real[[name]]))),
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
    graphics::title(shorten_labels(name), cex.main = 1)
    note_missing(drawn[[name]], real[[name]])
    axis$draw(1)
  }
  draw_key(model, columns, real)
}

note_missing <- function(drawn, real) {
  if (anyNA(drawn) || anyNA(real)) {
    note <- function(x, line, colour) {
      text <- sprintf("%.0f%% NA", 100 * mean(is.na(x)))
      graphics::mtext(text, line = line, adj = 1, cex = 0.6, col = colour)
    }
    note(drawn, -1, model_colour)
    if (!is.null(real)) note(real, -2, data_colour)
  }
}

draw_key <- function(model, columns, real) {
  num_columns <- length(table_columns(model))
  key <- c(
    if (!is.null(real)) "Model in orange, data in grey.",
    if (length(columns) < num_columns) {
      paste(length(columns), "of", num_columns, "columns.")
    }
  )
  graphics::mtext(
    paste(key, collapse = " "),
    side = 1,
    line = graphics::par("oma")[1] - 1.2,
    outer = TRUE,
    cex = 0.7
  )
}

plot_pairs <- function(model, run, table, columns) {
  real <- data_rows(table, columns, 1500)
  drawn <- model_rows(model, run, max(nrow(real) %||% 1500, 100))
  axes <- Map(column_axis, table_columns(model)[columns], drawn[columns])
  size <- length(columns)
  local_par(
    mfrow = c(size, size),
    mar = rep(0.2, 4),
    oma = graphics::par("oma") +
      c(3.5 + max(vapply(axes, label_lines, 1)), 2.5, 0.5, 0.5),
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
      graphics::text(centre, centre, shorten_labels(columns[i], 16))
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
  draw_key(model, columns, real)
}
