# Steps. A model draws by a list of them (fit-steps.R), and so does a walk
# through a child's row (walk-fit.R).
#
# A model's steps are of these kinds:
#   public    gives a public table the hidden `columns` that matching needs
#   energy    draws a table with no private parent, by a joint `model`
#   units     draws a private model's units and rows (walk-private-units.R)
#   children  draws each parent's rows, by a `walk`
#   match     links each row to a further parent (link-match.R)
#   formula   works out a column from other tables (rule-late.R)
#
# A walk's are:
#   learner   draws one column, given its context (walk-column-fit.R)
#   formula   works out one column from that context

step_fields <- list(
  kind = NULL,
  table = NULL, # that it draws or changes
  changes = NULL, # what `min_count` did to its training rows
  link = NULL, # the number of the link to its parent
  sources = NULL, # what it reads in other tables (context-sources.R)
  conditions = NULL, # that its rows must meet
  columns = NULL,
  model = NULL,
  unique = NULL, # sets of columns whose values may not repeat
  walk = NULL,
  loose_share = NULL, # of rows with no owner, if it makes the rows too
  # Of a match (link-match-fit.R):
  wanted = NULL,
  again = NULL,
  within = NULL,
  partner = NULL,
  is_distinct = NULL,
  is_unique = NULL,
  is_single = NULL,
  offers = NULL,
  # Of a formula:
  rule = NULL,
  followers = NULL, # the rules that compute other columns from its own
  has_gaps = NULL,
  needs_children = NULL,
  # In a walk:
  name = NULL, # of its column
  rows = NULL, # "first", "later" or "all"
  repeats = NULL,
  base = NULL,
  atoms = NULL,
  kinds = NULL,
  kind_learner = NULL,
  score_learner = NULL,
  scale = NULL
)

step_kinds <- c(
  "public",
  "energy",
  "units",
  "children",
  "match",
  "formula",
  "learner"
)

new_step <- function(...) {
  step <- new_record("nrgboost_step", step_fields, ...)
  stopifnot(rlang::is_string(step$kind, step_kinds))
  step
}
