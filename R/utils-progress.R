# Progress bars. cli shows one only once the work has taken a few seconds.

shows_progress <- function() {
  rlang::is_interactive() && !isTRUE(getOption("knitr.in.progress"))
}

# Returns a function to call with the share of the work done. The bar closes
# when the function that asked for it returns.
progress_reporter <- function(label, show, env = parent.frame()) {
  if (!show) {
    return(function(share) NULL)
  }
  ticks <- 1000
  bar <- cli::cli_progress_bar(label, total = ticks, .envir = env)
  function(share) {
    cli::cli_progress_update(set = floor(share * (ticks - 1)), id = bar)
  }
}
