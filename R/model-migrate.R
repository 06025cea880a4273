# Models saved in earlier formats.
#
# Format 1 has no learnt start and no walls. Its trees call a variable a column.
# It holds `log_z`, estimated after each number of trees unless the grid is
# listable, and its `log_lik` has that taken off.

format_1_fields <- c(
  "format", "columns", "variables", "skip_rules", "grid", "trees", "uniform_share", "starts", "log_z", "seed",
  "target", "container", "settings", "num_rows", "log_lik", "history", "validation"
)

# Saving as text moves a number by a few units in its last place.
is_intact_format_1 <- function(model) {
  for (nudge in c(0L, -2L, 2L, -6L, 6L)) {
    if (identical(model[["checksum"]], checksum_of(model, format_1_fields, nudge))) {
      return(TRUE)
    }
  }
  FALSE
}

# The model, unclassed, as this version works on it.
migrated <- function(fit) {
  model <- unclass(fit)
  if (identical(model$format, 1L)) {
    model$trees <- lapply(model$trees, `names<-`, c("variable", "value", "sets"))
    model$grid$walls <- find_walls(model)
  }
  model
}
