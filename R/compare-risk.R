# The real rows that a release puts most at risk. Tables come from
# comparable_tables().

max_risky_rows <- 10

# The search is quadratic, so a longer table is judged on a sample.
max_risk_rows <- 5000

# A real row is at risk where a drawn row is much nearer to it than any other
# real row is: that drawn row can stand for no one else. `ratio` is of those two
# distances, so 0 is an exact copy of a unique row.
rows_at_risk <- function(real, copies, run) {
  points <- as_points(real, real)
  risk <- distance_ratios(points, lapply(copies, as_points, real), run)
  # Held-out rows are a release that copies nothing. The more rows are released,
  # the more of them come near by chance.
  is_held <- seq_len(nrow(real)) %% 2 == 0
  fresh <- distance_ratios(
    points[, !is_held, drop = FALSE],
    list(points[, is_held, drop = FALSE]),
    run
  )
  released <- sum(vapply(copies, nrow, 1L)) / nrow(real)
  places <- ceiling(seq_len(nrow(risk)) * nrow(fresh) / (nrow(risk) * released))
  risk$baseline <- fresh$ratio[pmin(places, max(nrow(fresh), 1))]
  risk$why <- ifelse(
    risk$ratio == 0,
    "A drawn row equals it, and no real row does.",
    "A drawn row is nearer to it than any real row is."
  )
  `row.names<-`(utils::head(risk[risk$ratio < 1, ], max_risky_rows), NULL)
}

# For each unique real row, the nearest of the `copies`, the two distances and
# their ratio, the lowest first.
distance_ratios <- function(points, copies, run) {
  rows <- rows_by_weight(rep(1, ncol(points)), max_risk_rows)
  probes <- points[, rows, drop = FALSE]
  others <- nearest_distances(points, probes, run, rows)
  drawn <- matrix(
    vapply(copies, nearest_distances, others, probes, run),
    length(rows)
  )
  ratios <- data.frame(
    row = rows,
    copy = max.col(-drawn, "first"),
    drawn_distance = apply(drawn, 1, min),
    real_distance = others
  )[others > 0, ]
  ratios$ratio <- ratios$drawn_distance / ratios$real_distance
  ratios[order(ratios$ratio, -ratios$real_distance), ]
}
