# What the plots share: colours, labels and axes.

model_colour <- "#D55E00"
data_colour <- "grey35"

shades <- function() {
  grDevices::colorRampPalette(c("white", "#FDD9A0", model_colour))(64)
}

shorten_labels <- function(text, width = 22) {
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

# How to show a column along an axis: `place` gives each value's coordinate,
# `edges` cut the axis into about `num_cells` cells, and `draw` labels it. With
# `values`, the axis leaves out their far tails.
column_axis <- function(column, values = NULL, num_cells = 30) {
  if (column$kind == "category") {
    labels <- shorten_labels(column$labels[column$used], 14)
    return(list(
      place = function(x) encode_column(column, x, "unknown"),
      edges = 0:length(labels) + 0.5,
      gap = 0.7,
      labels = labels,
      draw = function(side) draw_levels(side, labels)
    ))
  }
  place <- function(x) as_number(column, x)
  edges <- number_cells(column$lattice, place(values %||% NA), num_cells)
  # A few values on a lattice are shown like levels.
  is_coarse <- column$lattice$step > 0 && length(edges) <= 8
  list(
    place = place,
    gap = if (is_coarse) 0.7 * diff(edges[1:2]) else 0,
    edges = edges,
    draw = function(side) {
      span <- graphics::par("usr")[if (side %% 2 == 1) 1:2 else 3:4]
      if (column_inherits(column, c("Date", "POSIXct"))) {
        graphics::Axis(as_statistic(column, span), side = side)
      } else {
        at <- if (is_coarse) midpoints(edges) else graphics::axTicks(side)
        graphics::axis(side, at, short_numbers(at))
      }
      mark_cropping(
        side,
        c(column$lattice$min < edges[1], column$lattice$max > max(edges))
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

scatter <- function(axis, x) {
  axis$place(x) + axis$gap * stats::runif(length(x), -0.5, 0.5)
}

# As 250k in place of 2.5e+05.
short_numbers <- function(x) {
  power <- clamp(log10(max(abs(x), 1) / 5) %/% 3, 0, 3)
  paste0(
    format(x / 1000^power, trim = TRUE, drop0trailing = TRUE),
    ifelse(x == 0, "", c("", "k", "M", "bn")[power + 1])
  )
}

# Labels that would not fit side by side are turned.
are_turned <- function(labels) sum(nchar(labels) + 1) > 24

# The further lines of margin that an axis's labels need.
label_lines <- function(axis) {
  if (are_turned(axis$labels)) 0.32 * max(nchar(axis$labels)) else 0
}

draw_levels <- function(side, labels) {
  is_turned <- are_turned(labels) && side == 1
  graphics::axis(
    side,
    seq_along(labels),
    labels,
    las = if (is_turned) 2 else 0,
    cex.axis = if (are_turned(labels)) 0.75 else 1,
    gap.axis = 0.1
  )
}

# A triangle at each end of an axis beyond which there are values.
mark_cropping <- function(side, is_cropped) {
  corners <- graphics::par("usr")
  size <- graphics::xyinch(0.06)[c(side, 3 - side)]
  for (end in which(is_cropped)) {
    along <- corners[2 * (side - 1) + end] +
      c(0, 1, 1) * size[1] * if (end == 1) 1.6 else -1.6
    across <- corners[5 - 2 * side] + c(0, -1, 1) * size[2]
    points <- list(along, across)[c(side, 3 - side)]
    graphics::polygon(
      points[[1]],
      points[[2]],
      col = data_colour,
      border = NA,
      xpd = TRUE
    )
  }
}

key_lines <- 4.5

# A bar in the right margin. label(share) names the value that far up the
# shades.
draw_colour_key <- function(label, title) {
  corners <- graphics::par("usr")
  x <- corners[2] + graphics::xinch(c(0.1, 0.22))
  y <- function(share) corners[3] + share * 0.85 * (corners[4] - corners[3])
  steps <- seq(0, 1, length.out = length(shades()) + 1)
  graphics::rect(
    x[1],
    y(utils::head(steps, -1)),
    x[2],
    y(steps[-1]),
    col = shades(),
    border = NA,
    xpd = TRUE
  )
  graphics::rect(x[1], y(0), x[2], y(1), xpd = TRUE)
  graphics::text(
    x[2],
    y(0:2 / 2),
    label(0:2 / 2),
    pos = 4,
    offset = 0.3,
    cex = 0.7,
    xpd = TRUE
  )
  graphics::text(x[1], y(1.08), title, adj = 0, cex = 0.7, xpd = TRUE)
}
