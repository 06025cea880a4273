# In the tests, it is an error to read or set a field that a record lacks.
guard_record <- function(class, fields) {
  check_field <- function(name) {
    if (!name %in% names(fields)) {
      stop("A record of class ", class, " has no field `", name, "`.")
    }
  }
  registerS3method("$", class, function(x, name) {
    check_field(name)
    .subset2(x, name)
  })
  registerS3method("$<-", class, function(x, name, value) {
    check_field(name)
    `[[<-`(x, name, value)
  })
}

guard_record("nrgboost_rule", rule_fields)
guard_record("nrgboost_forecast", forecast_fields)
guard_record("nrgboost_column", column_fields)
guard_record("nrgboost_step", step_fields)
guard_record("nrgboost_database", database_fields)
guard_record("nrgboost_statistics", statistics_fields)
