# The one way out of a release. Whatever the fit did, only the levels and labels
# that `min_count` people have pass, and the checks see the real rows likewise.

# For each private table and each of its columns of levels or labels, the values
# that have support.
supported_values <- function(database, min_count) {
  lapply(stats::setNames(nm = private_tables(database)), function(name) {
    people <- people_of_table(database, name)
    table <- database$tables[[name]]
    names <- c(value_columns(database, name), database$unchanged)
    columns <- Filter(has_names_for_values, unclass(table)[unique(names)])
    Map(
      function(x, is_unchanged) {
        values <- value_text(x)
        first <- match(values, values, incomparables = NA)
        totals <- count_people(people, first, length(first))
        values[totals >= if (is_unchanged) 1 else min_count]
      },
      columns,
      names(columns) %in% database$unchanged
    )
  })
}

has_names_for_values <- function(x) {
  is_text(x) || !is.null(attr(x, "labels", exact = TRUE))
}

# A missing code is a value too.
value_text <- function(x) {
  if (is_text(x)) {
    return(as_utf8(if (is.factor(x)) x else as.vector(unclass(x))))
  }
  values <- as.double(unclass(x))
  text <- sprintf("%.17g", values)
  kinds <- as.character(na_kinds(values) %||% rep(".", length(x)))
  replace(text, is.na(values), kinds[is.na(values)])
}

# The database with nothing but `supported` values, and no seed or link to more.
passed_out <- function(database, supported) {
  for (name in intersect(names(supported), private_tables(database))) {
    table <- database$tables[[name]]
    columns <- unclass(table)[names(supported[[name]])]
    database$tables[[name]] <- with_columns(
      table,
      Map(with_only, columns, supported[[name]])
    )
  }
  database
}

with_only <- function(x, supported) {
  labels <- attr(x, "labels", exact = TRUE)
  if (!is.null(labels) && is_category(x)) {
    x <- replace_cells(x, is_known(x) & !value_text(x) %in% supported, NA)
  }
  if (!is.null(labels)) {
    kept <- labels[value_text(labels) %in% supported]
    attr(x, "labels") <- if (length(kept) > 0) kept
  }
  if (!is_text(x)) {
    return(x)
  }
  rare <- which(!value_text(x) %in% c(NA, supported, "Other"))
  if (length(rare) > 0) {
    x <- fill_column(x, rare, if (is.ordered(x)) NA else "Other")
  }
  if (is.factor(x)) {
    kept <- as_utf8(levels(x)) %in% supported | tabulate(x, nlevels(x)) > 0
    x <- replace_cells(x, seq_along(x), cumsum(kept)[unclass(x)])
    attr(x, "levels") <- levels(x)[kept]
  }
  x
}

# The call with its plain settings alone. A seed would let a recipient repeat
# the draws, and a rule or a domain may spell out values.
public_call <- function(call, name) {
  call <- without_data(call)
  call[[1]] <- name
  call$seed <- NULL
  for (name in intersect(c("data", "rules", "weights", "into"), names(call))) {
    if (!is.symbol(call[[name]])) {
      call[[name]] <- as.symbol(paste0("<", name, ">"))
    }
  }
  call
}

# For synthpop's `cont.na`: NA, and a few repeated negative whole values among
# numbers that are otherwise not negative.
negative_codes <- function(x) {
  if (!is.numeric(x) || is_category(x)) {
    return(NA)
  }
  x <- as.double(x)
  codes <- unique(x[which(x < 0)])
  is_coded <- length(codes) <= 3 &&
    all(codes %% 1 == 0) &&
    length(unique(x)) > 20 &&
    all(tabulate(match(x, codes), length(codes)) >= 5)
  c(NA, if (is_coded) sort(codes))
}
