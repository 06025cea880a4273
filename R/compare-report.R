# Showing the result of nrg_compare().

#' @rdname nrg_compare
#' @export
print.nrg_compare <- function(x, ...) {
  lines <- c(
    `Column distance:` = describe_distances(x$columns, x$columns$column),
    `Pair distance:` = describe_distances(x$pairs, pair_labels(x$pairs)),
    `Discriminator AUC:` = paste(decimals(x$auc, 3), "(0.5 is perfect)"),
    `Exact copies:` = describe_copies(x),
    `Copying index:` = describe_copying(x)
  )
  writeLines(c(
    paste(
      counted(x$num_rows[["synthetic"]], "synthetic row"),
      "against",
      counted(x$num_rows[["real"]], "real row")
    ),
    paste(" ", format(names(lines)), lines),
    if (length(x$flags) > 0) {
      strwrap(paste("Problem:", x$flags), exdent = 2)
    } else {
      "No problem found."
    },
    "Synthetic data carries no formal privacy guarantee."
  ))
  invisible(x)
}

describe_distances <- function(table, labels) {
  if (nrow(table) == 0) {
    return(NULL)
  }
  with_noise <- function(rows) {
    means <- decimals(colMeans(table[rows, c("distance", "noise")]), 3)
    paste0(means[1], " (noise ", means[2], ")")
  }
  at <- which.max(table$distance)
  paste0(with_noise(TRUE), "; worst: ", labels[at], ", ", with_noise(at))
}

describe_copies <- function(report) {
  shares <- sprintf("%.1f%%", 100 * c(report$copies, report$holdout_copies))
  if (is.na(report$holdout_copies)) {
    return(shares[1])
  }
  paste0(shares[1], " (holdout ", shares[2], ")")
}

describe_copying <- function(report) {
  if (is.na(report$copying_index)) {
    return("needs `holdout`")
  }
  paste0(
    decimals(report$copying_index, 3),
    " (noise ",
    decimals(copying_noise(report$num_rows), 3),
    "; 0 is ideal, a copier scores 1)"
  )
}

#' @rdname nrg_compare
#' @export
plot.nrg_compare <- function(x, ...) {
  panels <- list(
    Columns = cbind(x$columns, label = shortened(x$columns$column))
  )
  if (nrow(x$pairs) > 0) {
    labels <- pair_labels(lapply(x$pairs[c("first", "second")], shortened, 12))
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
