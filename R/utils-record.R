# Records: lists whose fields are fixed by their class.
#
# In a bare list, `rule$colums` is silently NULL. The tests give each class of
# record a `$` that refuses an unknown field (helper-records.R). Here there is
# none, so a field is read at the speed of a list's.

# `fields` has every field of the class, with its default. Each of `...` is a
# field by name, or with no name, a list of fields.
new_record <- function(class, fields, ...) {
  given <- list(...)
  is_named <- nzchar(rlang::names2(given))
  given <- c(given[is_named], unlist(given[!is_named], recursive = FALSE))
  stopifnot(rlang::names2(given) %in% names(fields))
  fields[names(given)] <- given
  `class<-`(fields, class)
}
