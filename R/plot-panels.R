# The one family of plots that show real beside drawn: for a model, a release
# and its report. Each side is a table or a database, named "real" or
# "synthetic".

# Draws some panels in a grid, under a `legend`.
draw_panels <- function(panels, legend) {
  local_par(
    mfrow = rev(grDevices::n2mfrow(length(panels))),
    oma = graphics::par("oma") + c(0, 0, 1.5, 0),
    mar = panel_margins,
    mgp = c(1.6, 0.5, 0),
    cex = 0.65
  )
  lapply(panels, function(panel) panel$draw())
  graphics::mtext(legend, outer = TRUE, cex = 0.75)
}

panel_margins <- c(3, 3, 2, 0.6)

legend_text <- function(databases) {
  if (is.null(databases$real)) {
    "Synthetic data."
  } else {
    "Real: grey, filled or solid. Synthetic: orange, outlined or dashed."
  }
}

# The `synthetic` database, and the `real` one if there is any.
release_databases <- function(release, data) {
  copy <- copies_of(release)[[1]]
  given <- list(real = data %||% copy, synthetic = copy)
  given <- lapply(given, function(x) {
    from_engine(rows_of_copy(x), release$structure)
  })
  if (is.data.frame(given$real)) {
    common <- intersect(names(given$real), names(given$synthetic))
    given <- lapply(given, function(x) as_table(x, "data")[common])
  }
  databases <- silently(read_compared(given, release$structure))
  databases <- lapply(databases, with_fresh, release$checks$fake)
  databases[c(if (!is.null(data)) "real", "synthetic")]
}

# A *panel* has a `title`, and draw(), which makes one small plot.
table_panels <- function(databases, name, columns, most, most_pairs) {
  is_flat <- !is.null(flat_of(databases[[1]]))
  tables <- lapply(databases, function(database) {
    if (is_flat) shown_table_of(database) else counted_table(database, name)
  })
  if (min(ncol(tables[[1]]), vapply(tables, nrow, 1L)) == 0) {
    return(list())
  }
  check_column_names(columns, tables[[1]])
  plain <- comparable_tables(tables[[1]], tables$synthetic, NULL)
  distances <- distance_statistics(plain$real, plain$synthetic, FALSE)
  worst <- sort(utils::head(order(-distances$errors), most))
  shown <- columns %||% distances$first[worst]
  plain <- plain[names(tables)]
  list(
    Columns = lapply(shown, function(x) {
      column_panel(lapply(plain, `[[`, x), x, tables[[1]][[x]])
    }),
    Pairs = pair_panels(plain, columns %||% names(plain[[1]]), most_pairs),
    Units = if (is_flat) unit_panels(databases)
  )
}

new_panel <- function(title, draw) {
  list(title = title, draw = function() {
    draw()
    graphics::title(shorten_labels(title, 34), font.main = 1, cex.main = 1.1)
  })
}

# Shares of each side's rows in the commonest levels, or in even ranges.
binned_shares <- function(sides, like, most) {
  all <- unlist(sides)
  values <- sort(unique(all))
  if (is.factor(all) || length(values) <= most) {
    counts <- tabulate(match(all, values), length(values))
    values <- values[sort(utils::head(order(-counts), most))]
    bins <- lapply(sides, match, values, length(values) + 1)
    labels <- c(value_labels(values, like), "others")
  } else {
    ends <- stats::quantile(all, c(0.01, 0.99), na.rm = TRUE, type = 1)
    edges <- pretty(ends, most)
    edges <- if (length(edges) > 1) edges else edges + 0:1
    bins <- lapply(sides, findInterval, edges, all.inside = TRUE)
    labels <- value_labels(edges[-length(edges)], like)
  }
  labels <- c(labels, "NA")
  shares <- Map(
    function(bins, x) {
      tabulate(replace(bins, is.na(x), length(labels)), length(labels)) /
        length(x)
    },
    bins,
    sides
  )
  shares <- `colnames<-`(do.call(rbind, shares), labels)
  shares[, !labels %in% c("others", "NA") | colSums(shares) > 0, drop = FALSE]
}

value_labels <- function(values, like) {
  if (inherits(like, c("Date", "POSIXct"))) {
    format(`attributes<-`(values, attributes_of_kind(like)), "%Y-%m-%d")
  } else if (is.factor(values)) {
    shorten_labels(as.character(values), 11)
  } else {
    format(values, digits = 6, trim = TRUE, drop0trailing = TRUE)
  }
}

column_panel <- function(sides, name, like, most = 10) {
  shares <- 100 * binned_shares(sides, like, most)
  new_panel(name, function() {
    at <- seq_len(ncol(shares))
    is_long <- max(nchar(colnames(shares))) * length(at) > 30
    graphics::par(mar = panel_margins + c(2 * is_long, 0, 0, 0))
    graphics::plot(
      NA,
      xlim = range(at) + c(-0.5, 0.5),
      ylim = c(0, max(shares)),
      xaxt = "n",
      xlab = "",
      ylab = "% of rows",
      bty = "n"
    )
    graphics::axis(
      1,
      at,
      colnames(shares),
      FALSE,
      las = 2 * is_long,
      cex.axis = 0.85
    )
    if (nrow(shares) == 2) {
      graphics::rect(
        at - 0.45,
        0,
        at + 0.45,
        shares[1, ],
        col = "grey75",
        border = NA
      )
    }
    graphics::rect(
      at - 0.3,
      0,
      at + 0.3,
      shares["synthetic", ],
      border = model_colour,
      lwd = 1.8
    )
  })
}

# The most related pairs: one column's mean, or its commonest level's share, at
# each level of the other.
pair_panels <- function(tables, names, most) {
  names <- intersect(compared_columns(tables[[1]]), names)
  level <- function(x, like) {
    if (is.factor(x)) 1 * (as.integer(x) == which.max(c(table(like), 0))) else x
  }
  pairs <- if (length(names) > 1) utils::combn(names, 2, simplify = FALSE)
  scores <- Map(level, tables[[1]][names], tables[[1]][names])
  strengths <- suppressWarnings(stats::cor(
    do.call(cbind, lapply(scores, rank, na.last = "keep")) %||% cbind(0),
    use = "pairwise"
  ))
  strengths <- vapply(pairs, function(x) abs(strengths[x[1], x[2]]), 1)
  lapply(
    pairs[utils::head(order(-strengths, na.last = NA), most)],
    function(pair) {
      pair <- pair[order(!vapply(tables[[1]][pair], is.factor, NA))]
      like <- tables[[1]][pair]
      groups <- lapply(tables, function(x) {
        coarse_bins(x[[pair[1]]], like[[1]], 6)
      })
      size <- max(unlist(groups))
      means <- Map(
        function(x, at) mean_by(level(x[[pair[2]]], like[[2]]), at, size),
        tables,
        groups
      )
      used <- which(tabulate(groups[[1]], size) >= min(5, nrow(like) / 20))
      middle <- function(k) {
        x <- sort(like[[1]][groups[[1]] == k], na.last = TRUE)
        value_labels(x[ceiling(length(x) / 2)], NULL)
      }
      what <- if (is.factor(like[[2]])) {
        paste(
          "Share of",
          shorten_labels(names(which.max(table(like[[2]]))), 14)
        )
      } else {
        "Mean"
      }
      title <- paste(
        shorten_labels(pair[2], 15),
        "by",
        shorten_labels(pair[1], 15)
      )
      line_panel(
        title,
        lapply(means, `[`, used),
        vapply(used, middle, ""),
        what
      )
    }
  )
}

line_panel <- function(title, sides, labels, what) {
  new_panel(title, function() {
    is_real <- names(sides) == "real"
    is_long <- max(nchar(paste(labels)), 0) * length(labels) > 30
    graphics::par(mar = panel_margins + c(2 * is_long, 0, 0, 0))
    values <- do.call(cbind, sides)
    graphics::matplot(
      values,
      type = "b",
      ylim = range(values, if (!any(is.finite(values))) 0, finite = TRUE),
      lty = 2 - is_real,
      pch = ifelse(is_real, 16, 0),
      col = ifelse(is_real, "grey45", model_colour),
      xaxt = "n",
      xlab = "",
      ylab = what,
      bty = "n"
    )
    graphics::axis(
      1,
      seq_along(labels),
      labels,
      FALSE,
      las = 2 * is_long,
      cex.axis = 0.85
    )
  })
}

# Single units' paths would show real people, so a trajectory is their mean.
unit_panels <- function(databases) {
  sizes <- lapply(databases, function(x) as.double(count_rows(x, x$links[[1]])))
  first <- databases[[1]]
  numbers <- Filter(
    is_plain_number,
    first$tables$rows[value_columns(first, "rows")]
  )
  most <- min(stats::quantile(sizes[[1]], 0.9, type = 1), 20)
  paths <- lapply(
    utils::head(setdiff(names(numbers), flat_of(first)$time), 4),
    function(name) {
      means <- lapply(databases, function(database) {
        link <- database$links[[1]]
        rows <- rows_in_order(database, link)
        position <- pmin(sequence(count_rows(database, link)), most + 1)
        x <- as.double(database$tables$rows[[name]][rows])
        mean_by(x, position, most + 1)[seq_len(most)]
      })
      line_panel(paste(name, "by a unit's row"), means, seq_len(most), "Mean")
    }
  )
  c(list(column_panel(sizes, "Rows of a unit", NULL)), paths)
}
