# A file's name starts with its stage. It may call its own stage, or an earlier
# one.
stages <- c(
  "utils",
  "data",
  "schema",
  "constraints",
  "energy",
  "inference",
  "checks",
  "verbs",
  "tools"
)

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
  stage <- match(sub("-.*", "", definitions$file), stages)
  caller <- rep(seq_along(stage), lengths(definitions$uses))
  called <- match(unlist(definitions$uses), definitions$name)
  label <- paste0(definitions$name, " (", definitions$file, ")")
  paste(label[caller], "uses", label[called])[which(
    stage[called] > stage[caller]
  )]
}

test_that("no call runs from a stage to a later one", {
  skip_if_not_installed("codetools")
  files <- Sys.glob(test_path("..", "..", "R", "*.R"))
  skip_if(length(files) == 0, "the source is not at hand")
  definitions <- read_definitions(files)
  expect_true(all(sub("-.*", "", basename(files)) %in% stages))
  expect_false(anyDuplicated(definitions$name) > 0)
  expect_identical(backward_calls(definitions), character())
})

test_that("a backward call would be seen", {
  skip_if_not_installed("codetools")
  files <- file.path(withr::local_tempdir(), c("data-a.R", "verbs-b.R"))
  writeLines("low <- function(x) lapply(x, high)", files[1])
  writeLines("high <- function(x) low(x)", files[2])
  expect_identical(
    backward_calls(read_definitions(files)),
    "low (data-a.R) uses high (verbs-b.R)"
  )
})
