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
  nearest <- function(probes, targets) {
    call_core("nearest", NULL, run, probes = probes, targets = targets)
  }
  rows <- rows_by_weight(rep(1, nrow(real)), max_risk_rows)
  # Any other row differs from this one in some bit of its number.
  others <- rep(Inf, length(rows))
  for (bit in seq_len(ceiling(log2(nrow(real))))) {
    side <- (seq_len(nrow(real)) - 1) %/% 2^(bit - 1) %% 2
    for (own in 0:1) {
      at <- which(side[rows] == own)
      others[at] <- pmin(
        others[at],
        nearest(
          points[, rows[at], drop = FALSE],
          points[, side != own, drop = FALSE]
        )
      )
    }
  }
  drawn <- vapply(
    copies,
    function(copy) nearest(points[, rows, drop = FALSE], as_points(copy, real)),
    others
  )
  drawn <- matrix(drawn, length(rows))
  risk <- data.frame(
    row = rows,
    copy = max.col(-drawn, "first"),
    drawn_distance = apply(drawn, 1, min),
    real_distance = others
  )[others > 0, ]
  risk$ratio <- risk$drawn_distance / risk$real_distance
  risk <- utils::head(
    risk[order(risk$ratio, -risk$real_distance), ],
    max_risky_rows
  )
  risk$why <- ifelse(
    risk$ratio == 0,
    "A drawn row equals it, and no real row does.",
    "A drawn row is nearer to it than any real row is."
  )
  `row.names<-`(risk[risk$ratio < 1, ], NULL)
}
