#' Check whether a model can be trusted
#'
#' Answers five questions in plain words, and says what to change.
#'
#' @details
#' * **Do the chains mix?** That is, does a row forget where it started as its
#'   cells are redrawn? 512 rows are each redrawn 100 times. A column's `memory`
#'   is the agreement between where they start and end, from 0 (none) to 1 (they
#'   never move). Above 0.5, rows stay in the cluster where they begin.
#' * **Is it over- or underfitted?** This needs held-out `data`, or a fit that
#'   used validation rows. It asks whether more trees, or fewer, would predict
#'   each held-out cell better from the rest of its row. With any `data`, it
#'   also tests whether synthetic rows are easy to tell from it.
#' * **Are conditional draws right?** Free draws, with most of their cells
#'   hidden and drawn again, must look like other free draws.
#' * **Can log Z be trusted?** It is the normalising constant behind a
#'   log-likelihood, and can be if independent estimates of it agree.
#' * **Do draws agree with the training rows?** Every fit compares the two, in
#'   the statistics that [nrg_compare()] lists under *Faults*, and warns of a
#'   large difference. This shows the small ones too.
#'
#' @inheritParams nrg_impute
#' @param fit A model from [nrgboost()] or [density_forest()].
#' @param data A data frame or matrix, preferably of rows that the model has not
#'   seen, or `NULL`. Training rows are recognised as such only if they had no
#'   weights.
#' @param x An object from `nrg_check()`.
#' @returns A list of class `"nrg_check"`. `findings` is a data frame with the
#'   `check`, whether it is `ok` (`NA` if that cannot be told), the `finding`
#'   and the `advice`. `memory` is a data frame with each column's memory.
#'   `faults` is a data frame, as for [nrg_compare()]. `print()` returns it
#'   invisibly.
#' @family checking a model
#' @examples
#' set.seed(1)
#' train <- sample(nrow(quakes), 800)
#' fit <- nrgboost(quakes[train, ], num_trees = 10)
#' nrg_check(fit, quakes[-train, ])
#' @export
nrg_check <- function(
  fit,
  data = NULL,
  ...,
  seed = NULL,
  num_threads = getOption("nrgboost.num_threads", 2)
) {
  check_no_dots(...)
  run <- new_run(num_threads)
  model <- open_fit(fit)
  if (!is_one_table(model$schema)) {
    return(with_seed(seed, check_steps(model, run)))
  }
  fit <- open_model(fit)
  is_private <- !is.null(model$privacy)
  with_seed(seed, {
    memory <- chain_memory(fit, run)
    faults <- fit$faults %||% if (!is.null(data)) faults_against(fit, run, data)
    findings <- rbind(
      judge_mixing(memory, backend_of(fit)),
      # A private model has no boosted trees.
      if (!is_private) judge_size(fit, run, data),
      if (!is.null(data)) judge_samples(fit, run, data, is_private),
      judge_log_z(fit, run),
      judge_conditions(fit, run),
      judge_faults(faults, "Pass the training rows as `data`.", is_private)
    )
    structure(
      list(findings = findings, memory = memory, faults = faults),
      class = "nrg_check"
    )
  })
}

#' @rdname nrg_check
#' @export
print.nrg_check <- function(x, ...) {
  found <- x$findings
  status <- ifelse(
    is.na(found$ok),
    "unknown",
    ifelse(found$ok, "ok", "PROBLEM")
  )
  for (i in seq_len(nrow(found))) {
    writeLines(paste0(found$check[i], ": ", status[i]))
    writeLines(strwrap(
      paste(found$finding[i], found$advice[i]),
      indent = 2,
      exdent = 2
    ))
  }
  invisible(x)
}

check_steps <- function(model, run) {
  steps <- Filter(function(step) !is.null(step[["model"]]), model$steps)
  findings <- lapply(steps, function(step) {
    root <- open_energy(step$model)
    found <- judge_mixing(chain_memory(root, run), backend_of(root))
    found$check <- paste0(found$check, of_table(model$schema, step$table))
    found
  })
  findings <- do.call(
    rbind,
    c(findings, list(judge_faults(model$faults, "Use `nrg_compare()`.")))
  )
  structure(
    list(findings = findings, faults = model$faults),
    class = "nrg_check"
  )
}
