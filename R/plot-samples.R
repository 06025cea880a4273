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
  drawn <- model_rows(model, run, 5000)[columns]
  real <- data_rows(table, columns, 1e5)
  sides <- comparable_tables(real %||% drawn, drawn, NULL)
  sides <- sides[c(if (!is.null(real)) "real", "synthetic")]
  panels <- lapply(columns, function(name) {
    column_panel(lapply(sides, `[[`, name), name, drawn[[name]], 16)
  })
  draw_panels(panels, paste(legend_text(sides), columns_shown(model, columns)))
}

columns_shown <- function(model, columns) {
  count <- length(table_columns(model))
  if (length(columns) < count) paste(length(columns), "of", count, "columns.")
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
  key <- if (!is.null(real)) "Model in orange, data in grey."
  graphics::mtext(
    paste(c(key, columns_shown(model, columns)), collapse = " "),
    side = 1,
    line = graphics::par("oma")[1] - 1.2,
    outer = TRUE,
    cex = 0.7
  )
}
