# Columns as the searches for rules and for rare combinations see them.

# What the searches need of each column that varies: its `name` and `cells`; its
# plain `values`; whether it `is_number`; and if it has few values, those as
# `levels`, with each row's `code` among them. NA is a level too.
view_columns <- function(table) {
  usable <- Filter(
    function(x) !inherits(x, c("integer64", "units")),
    unclass(table)
  )
  views <- Map(
    function(x, name, place) {
      values <- plain_values(x)
      distinct <- unique(values)
      is_number <- !is_category(x)
      has_levels <- !is_number ||
        length(distinct) <= 12 && !is.object(plain_cells(x))
      levels <- if (has_levels) {
        c(sorted_values(distinct), if (anyNA(distinct)) NA)
      }
      list(
        name = name,
        place = place,
        cells = plain_cells(x),
        values = values,
        is_number = is_number,
        num_known = sum(!is.na(values)),
        num_distinct = sum(!is.na(distinct)),
        levels = levels,
        code = if (has_levels) match(values, levels)
      )
    },
    usable,
    names(usable),
    seq_along(usable)
  )
  Filter(
    function(view) {
      view$num_known >= 10 &&
        (view$num_distinct > 1 || view$num_known < length(view$values))
    },
    views
  )
}

numbers_among <- function(views) {
  utils::head(
    Filter(
      function(view) {
        view$is_number && view$num_distinct > 1 && view$num_known >= 20
      },
      views
    ),
    300
  )
}
