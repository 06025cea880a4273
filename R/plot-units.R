# The plot of a model of units: real trajectories beside drawn ones.

# More lines than this make a tangle.
num_trajectories <- 30

plot_units <- function(x, type, data, columns) {
  walk <- open_units(open_fit(x), "plot()")$walk
  check_choice(type, "trajectories")
  flat <- flat_of(open_fit(x)$schema)
  numbers <- setdiff(
    names(Filter(
      function(column) column$kind == "number",
      walk$columns[intersect(walk_names(walk), flat$names)]
    )),
    flat$time
  )
  columns <- columns %||%
    utils::head(intersect(c(flat$target, flat$names), numbers), 2)
  if (
    length(columns) == 0 || length(columns) > 4 || !all(columns %in% numbers)
  ) {
    fail_argument(
      "`columns` must be up to four numbers that vary within units: ",
      ticked(numbers, 10),
      "."
    )
  }
  tables <- list(Drawn = simulate(x, num_trajectories, seed = 1))
  if (!is.null(data)) {
    tables <- c(list(Real = as_table(data, "data")), tables)
    check_has_columns(tables$Real, c(flat$id, flat$time, columns), "data")
  }
  local_par(
    mfrow = c(length(columns), length(tables)),
    mar = c(3.5, 3.5, 2, 1),
    mgp = c(2.2, 0.7, 0)
  )
  for (column in columns) {
    plot_trajectories(
      lapply(tables, trajectories_of, flat, column),
      flat$time %||% "Row",
      column
    )
  }
  invisible(x)
}

trajectories_of <- function(table, flat, column) {
  unit <- number_units(table[[flat$id]])
  time <- if (is.null(flat$time)) {
    stats::ave(unit, unit, FUN = seq_along)
  } else {
    table[[flat$time]]
  }
  shown <- unique(round(seq(1, max(unit), length.out = num_trajectories)))
  rows <- intersect(order(unit, time), which(unit %in% shown))
  list(
    unit = unit[rows],
    x = if (is.factor(time)) as.integer(time)[rows] else time[rows],
    y = as.double(unclass(table[[column]]))[rows]
  )
}

plot_trajectories <- function(panels, xlab, ylab) {
  all <- function(name) do.call(c, unname(lapply(panels, `[[`, name)))
  for (title in names(panels)) {
    lines <- panels[[title]]
    graphics::plot(
      all("x"),
      all("y"),
      type = "n",
      xlab = xlab,
      ylab = ylab,
      main = title
    )
    colour <- grDevices::adjustcolor(
      if (title == "Real") data_colour else model_colour,
      0.6
    )
    for (rows in split(seq_along(lines$unit), lines$unit)) {
      graphics::lines(
        lines$x[rows],
        lines$y[rows],
        type = "o",
        pch = 20,
        cex = 0.4,
        col = colour
      )
    }
  }
}
