# How the searches for rules count their evidence, which is in nats.

# A found rule must be e^20 times likelier than chance. Among the millions that
# a search could propose, chance seldom comes near that.
min_evidence <- 20

# The evidence in seeing only `seen` of some `trials`, each with this `chance`.
# Overwhelming evidence may come out as Inf, of which pbinom() warns.
evidence_of_few <- function(seen, trials, chance) {
  -suppressWarnings(stats::pbinom(seen, trials, chance, log.p = TRUE))
}

# `cost` is the log of the number of proposals like it that could have been
# made.
new_proposal <- function(dependent, formula, sources, cost = 5) {
  list(dependent = dependent, formula = formula, sources = sources, cost = cost)
}

# A relation that holds in this share of the rows is exact, but for typing
# errors.
nearly_all <- 0.98
