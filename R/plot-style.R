# What the plots share: colours, labels and axes.

model_colour <- "#D55E00"
data_colour <- "grey35"

shades <- function() {
  grDevices::colorRampPalette(c("white", "#FDD9A0", model_colour))(64)
}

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
        graphics::axis(side, at = if (is_coarse) middles(edges))
      }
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
