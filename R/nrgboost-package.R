#' @section Options:
#' * `nrgboost.num_threads`: the default of every `num_threads` argument. It is
#'   2 unless set. No more threads are used than the machine has, and only one
#'   in a forked process or without OpenMP.
#' * `nrgboost.kernel`: `"auto"` uses AVX2 instructions where they are
#'   available, and `"portable"` never does.
#' @keywords internal
#' @importFrom rlang %||%
#' @importFrom stats logLik nobs predict simulate
#' @useDynLib nrgboost, .registration = TRUE
"_PACKAGE"
