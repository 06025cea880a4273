# How much each input adds to the density of a target.

importances <- function(model, run, table, target, method = "sum_out") {
  column <- column_to_predict(model, target, "log_density")
  check_has_columns(table, column$name, "data")
  mention_absent(model, table, arg = "data")
  # A bad cell is refused here, while its row has the user's number.
  encode_table(model, table, "unknown", on_unseen = identity)
  rows <- which(!is.na(encode_column(column, table[[column$name]], "unknown")))
  if (length(rows) == 0) {
    fail_table(
      "`data` has no value of ",
      ticked(column$name),
      " that training had."
    )
  }
  table <- take_rows(table, rows[probe_rows(length(rows))])
  if (length(stand_ins_for(model, column)) == 0) {
    fail_argument(
      "A rule computes ",
      ticked(column$name),
      ", so only its inputs matter.",
      hint = "See `summary(fit)$rules`."
    )
  }
  inputs <- setdiff(
    intersect(names(table_columns(model)), names(table)),
    column$name
  )
  mention_followers(model, table, column$name)
  scores_of <- function(table) {
    cell_log_densities(model, run, table, column, "state", FALSE)$estimate
  }
  whole <- scores_of(table)
  shuffled <- with_seed(model$seed, take_rows(table, sample.int(nrow(table))))
  falls <- vapply(
    inputs,
    function(input) {
      table[[input]] <- if (method == "shuffle") shuffled[[input]]
      # No one impossible row may decide the ranking.
      falls <- pmin(pmax(whole - scores_of(table), -20), 20)
      falls <- falls[!is.na(falls)]
      c(mean(falls), stats::sd(falls) / sqrt(length(falls)))
    },
    numeric(2),
    USE.NAMES = FALSE
  )
  worst_first(
    data.frame(column = inputs, importance = falls[1, ], se = falls[2, ]),
    function(table) table$importance
  )
}
