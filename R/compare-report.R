# Showing the result of nrg_compare().

#' @rdname nrg_compare
#' @export
print.nrg_compare <- function(x, ...) {
  number <- function(value) formatC(value, format = "f", digits = 3)
  percent <- function(share) sprintf("%.1f%%", 100 * share)
  worst <- function(table, labels) {
    at <- which.max(table$distance - table$noise)
    paste0(
      number(mean(table$distance)),
      " (noise ",
      number(mean(table$noise)),
      "); worst: ",
      labels[at],
      ", ",
      number(table$distance[at])
    )
  }
  writeLines(c(
    paste0(
      counted(x$num_rows[["synthetic"]], "synthetic row"),
      " against ",
      counted(x$num_rows[["real"]], "real row")
    ),
    paste0("  Column distance:   ", worst(x$columns, x$columns$column)),
    if (nrow(x$pairs) > 0) {
      paste0(
        "  Pair distance:     ",
        worst(x$pairs, paste(x$pairs$first, "and", x$pairs$second))
      )
    },
    paste0("  Discriminator AUC: ", number(x$auc), " (0.5 is perfect)"),
    paste0(
      "  Exact copies:      ",
      percent(x$copies),
      if (!is.na(x$holdout_copies)) {
        paste0(" (holdout ", percent(x$holdout_copies), ")")
      }
    ),
    paste0(
      "  Copying index:     ",
      if (is.na(x$copying_index)) {
        "needs `holdout`"
      } else {
        paste(number(x$copying_index), "(0 is ideal, a copier scores 1)")
      }
    ),
    if (length(x$flags) > 0) {
      paste("Problem:", x$flags)
    } else {
      "No problem found."
    },
    "Synthetic data carries no formal privacy guarantee."
  ))
  invisible(x)
}

#' @rdname nrg_compare
#' @export
plot.nrg_compare <- function(x, ...) {
  panels <- list(
    Columns = cbind(x$columns, label = shortened(x$columns$column))
  )
  if (nrow(x$pairs) > 0) {
    labels <- paste(
      shortened(x$pairs$first, 12),
      "&",
      shortened(x$pairs$second, 12)
    )
    panels$Pairs <- cbind(x$pairs, label = labels)
  }
  local_par(
    mfrow = c(1, length(panels)),
    mar = c(4, 1, 2.5, 1),
    mgp = c(2.3, 0.7, 0)
  )
  for (name in names(panels)) {
    worst <- utils::tail(panels[[name]][order(panels[[name]]$distance), ], 20)
    graphics::dotchart(
      worst$distance,
      worst$label,
      xlim = c(0, max(worst$distance, worst$noise, 0.01)),
      pch = 21,
      bg = model_colour,
      cex = 0.75,
      main = name,
      xlab = "Distance (bar: noise)"
    )
    graphics::points(
      worst$noise,
      seq_len(nrow(worst)),
      pch = "|",
      col = data_colour
    )
  }
  invisible(x)
}
