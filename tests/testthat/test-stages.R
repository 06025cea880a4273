# A file's name starts with its subject. Subjects stand in stages, and a file
# may call its own stage, or an earlier one.
stages <- list(
  "utils",
  c("data", "database", "engine"),
  "schema",
  c("rule", "find", "context"),
  "energy",
  c(
    "sampler",
    "query",
    "draw",
    "predict",
    "score",
    "impute",
    "learner",
    "response",
    "walk",
    "link"
  ),
  "privacy",
  c("compare", "check"),
  c("fit", "model", "release", "plot", "report", "help", "verbs"),
  "tools"
)

stage_of <- function(files) {
  subjects <- sub("-.*", "", basename(files))
  rep(seq_along(stages), lengths(stages))[match(subjects, unlist(stages))]
}

# A data frame of each top-level `name`, its `file`, and the names it `uses`.
read_definitions <- function(files) {
  found <- lapply(files, function(file) {
    code <- Filter(
      function(expr) rlang::is_call(expr, "<-"),
      as.list(parse(file, keep.source = FALSE))
    )
    uses <- lapply(code, function(expr) {
      codetools::findGlobals(as.function(list(expr[[3]])))
    })
    data.frame(
      name = vapply(code, function(expr) as.character(expr[[2]]), ""),
      file = rep(basename(file), length(code)),
      uses = I(uses)
    )
  })
  do.call(rbind, found)
}

backward_calls <- function(definitions) {
  stage <- stage_of(definitions$file)
  caller <- rep(seq_along(stage), lengths(definitions$uses))
  called <- match(unlist(definitions$uses), definitions$name)
  label <- paste0(definitions$name, " (", definitions$file, ")")
  paste(label[caller], "uses", label[called])[which(
    stage[called] > stage[caller]
  )]
}

# The size of the largest set of files that all reach one another.
largest_cycle <- function(definitions) {
  files <- factor(definitions$file)
  caller <- rep(files, lengths(definitions$uses))
  called <- files[match(unlist(definitions$uses), definitions$name)]
  reaches <- table(caller, called) > 0
  for (k in seq_len(nlevels(files))) {
    reaches <- reaches | outer(reaches[, k], reaches[k, ], "&")
  }
  max(rowSums(reaches & t(reaches)))
}

test_that("no call runs to a later stage, and no cycle has over six files", {
  skip_if_not_installed("codetools")
  files <- Sys.glob(test_path("..", "..", "R", "*.R"))
  skip_if(length(files) == 0, "the source is not at hand")
  definitions <- read_definitions(files)
  expect_false(anyNA(stage_of(files)))
  expect_false(anyDuplicated(definitions$name) > 0)
  expect_identical(backward_calls(definitions), character())
  expect_lte(largest_cycle(definitions), 6)
})

test_that("each file of verbs exports something", {
  files <- Sys.glob(test_path("..", "..", "R", "verbs-*.R"))
  skip_if(length(files) == 0, "the source is not at hand")
  exports <- vapply(
    files,
    function(file) any(grepl("^#' @export", readLines(file))),
    NA
  )
  expect_true(all(exports))
})

test_that("a backward call, and a cycle, would be seen", {
  skip_if_not_installed("codetools")
  files <- file.path(withr::local_tempdir(), c("data-a.R", "verbs-b.R"))
  writeLines("low <- function(x) lapply(x, high)", files[1])
  writeLines("high <- function(x) low(x)", files[2])
  expect_identical(
    backward_calls(read_definitions(files)),
    "low (data-a.R) uses high (verbs-b.R)"
  )
  expect_equal(largest_cycle(read_definitions(files)), 2)
})
