# Showing the result of nrg_compare().

#' @rdname nrg_compare
#' @export
print.nrg_compare <- function(x, ...) {
  lines <- c(
    `Column distance:` = describe_distances(x$columns, x$columns$column),
    `Pair distance:` = describe_distances(x$pairs, pair_labels(x$pairs)),
    `Correlations:` = describe_correlations(x$correlations, x$strength),
    if (!is.null(x$units)) describe_units(x),
    `Rules:` = describe_breaches(x$rules),
    `Discriminator AUC:` = paste(decimals(x$auc, 3), "(0.5 is perfect)"),
    `Exact copies:` = beside_holdout(c(x$copies, x$holdout_copies)),
    `Copying index:` = describe_copying(x),
    `Membership AUC:` = if (is.na(x$membership_auc)) {
      "needs `holdout`"
    } else {
      paste(decimals(x$membership_auc, 3), "(0.5 reveals nothing)")
    },
    `Replicated uniques:` = if (!is.null(x$attributes)) {
      beside_holdout(x$replicated_uniques)
    },
    `Most disclosed:` = if (NROW(x$attributes) > 0) {
      paste0(
        x$attributes$column[1],
        ", ",
        beside_holdout(unlist(x$attributes[1, -1]))
      )
    }
  )
  noun <- if (is.null(x$units)) "row" else "unit"
  writeLines(c(
    paste(
      counted(x$num_rows[["synthetic"]], paste("synthetic", noun)),
      "against",
      counted(x$num_rows[["real"]], paste("real", noun))
    ),
    paste(" ", format(names(lines)), lines),
    if (length(x$flags) > 0) {
      strwrap(paste("Problem:", x$flags), exdent = 2)
    } else if (is.na(x$copying_index)) {
      "No fault of fidelity found."
    } else {
      "No problem found."
    },
    if (is.na(x$copying_index)) {
      "Not checked, with no `holdout`: near copies and membership."
    },
    if (isTRUE(x$is_of_private)) {
      "This report reads the real data, and is not itself private."
    } else {
      "Synthetic data carries no formal privacy guarantee."
    }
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
  at <- which.max(table$distance / (table$noise + 1e-3))
  paste0(with_noise(TRUE), "; worst: ", labels[at], ", ", with_noise(at))
}

beside_holdout <- function(shares) {
  text <- sprintf("%.1f%%", 100 * shares)
  if (is.na(shares[2])) text[1] else paste0(text[1], " (holdout ", text[2], ")")
}

describe_correlations <- function(table, strength) {
  if (isTRUE(is.finite(strength))) {
    paste0(
      round(100 * strength),
      "% of their strength; worst: ",
      pair_labels(table)[1],
      ", ",
      decimals(table$synthetic[1], 2),
      " for ",
      decimals(table$real[1], 2)
    )
  }
}

describe_breaches <- function(rules) {
  if (nrow(rules) > 0) {
    paste0(
      counted(sum(rules$synthetic), "breach", "breaches"),
      " of ",
      counted(nrow(rules), "rule"),
      " (real rows ",
      counted(sum(rules$real)),
      ")"
    )
  }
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
    Columns = cbind(x$columns, label = shorten_labels(x$columns$column))
  )
  if (nrow(x$pairs) > 0) {
    labels <- pair_labels(lapply(
      x$pairs[c("first", "second")],
      shorten_labels,
      12
    ))
    panels$Pairs <- cbind(x$pairs, label = labels)
  }
  units <- x$units[x$units$column != "", ]
  if (NROW(units) > 0) {
    panels$Units <- stats::na.omit(data.frame(
      distance = abs(units$real - units$synthetic),
      noise = sqrt(sum(1 / x$num_rows[1:2])),
      label = paste0(shorten_labels(units$column, 12), ", ", units$measure)
    ))
  }
  panels <- Filter(nrow, panels)
  local_par(
    mfrow = c(1, length(panels)),
    mar = c(4, 1, 2.5, 1),
    mgp = c(2.3, 0.7, 0)
  )
  for (name in names(panels)) {
    worst <- utils::tail(
      worst_first(panels[[name]], function(x) -x$distance / (x$noise + 1e-3)),
      20
    )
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
