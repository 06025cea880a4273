# The hidden columns that a database is modelled with: for each link, the number
# of a parent's rows, and perhaps their levels; and for each link but a table's
# owner, the columns that a row wants of that parent (link-match.R).

# The database as its steps draw it. Beside those of with_rules_placed(), it has
# the `order` of each child's rows, the `matches`, and `min_count`'s `changes`.
as_modelled <- function(database, rules, min_count) {
  database <- with_values_only(database)
  private <- private_tables(database)
  database$min_count <- min_count
  if (is_one_table(database) && min_count > 1) {
    database$people <- people_of_rows(database$tables[[1]])
  }
  # Children must learn from their parents' levels as those will be drawn.
  for (name in private[length(database$links) > 0]) {
    training <- with_common_levels(list(
      table = database$tables[[name]],
      weights = rep(1, nrow(database$tables[[name]])),
      weight_type = "sampling",
      people = people_in(database, name),
      min_count = min_count
    ))
    database$tables[[name]] <- training$table
    database$changes[[name]] <- describe_changes(training)
  }
  database <- with_rules_placed(database, rules)
  database$order <- lapply(
    stats::setNames(nm = private),
    walking_order,
    database
  )
  for (name in names(database$tables)) {
    for (i in links_to(database, name)) {
      database <- with_levels(with_count(database, i), i)
    }
  }
  for (name in private) {
    for (i in other_links(database, name)) {
      database <- with_wants(database, i)
    }
  }
  database
}

# A unit's rows are predicted in the order of time, so it has no series.
walking_order <- function(name, database) {
  time <- database$time[[name]]
  if (!is.null(time) && is.null(flat_of(database))) {
    at <- database$links[[owner_link(database, name)]]$at
    c(find_series(database$tables[[name]], with_lone_rows(at), time), time)
  } else {
    time
  }
}

# With a `link` to the table, the columns are about the rows under that link.
with_hidden <- function(database, name, columns, link = NULL) {
  database$tables[[name]] <- with_columns(database$tables[[name]], columns)
  if (!is.null(link)) {
    database$offered[[name]] <- c(database$offered[[name]], names(columns))
    database$links[[link]]$hidden <- c(
      database$links[[link]]$hidden,
      names(columns)
    )
  }
  database
}

# A row that goes back to its owner's earlier parent takes no further place.
with_count <- function(database, i) {
  link <- database$links[[i]]
  if (i %in% other_links(database, link$child) && comes_back(database, i)) {
    link$at[
      rows_since_same(database, i, database$order[[link$child]]) > 0
    ] <- NA
  }
  count <- list(count_rows(database, link))
  if (link$parent %in% database$public && database$min_count > 1) {
    count <- list(pooled_counts(count[[1]], database, link))
  }
  with_hidden(
    database,
    link$parent,
    stats::setNames(count, hidden_name(link, "count")),
    i
  )
}

# A link to a public table is a category. Parents that few people have, or none,
# share their rows at random.
pooled_counts <- function(counts, database, link) {
  people <- people_of_table(database, link$child)
  is_rare <- count_people(people, link$at, length(counts)) < database$min_count
  rows <- which(is_rare[link$at])
  if (count_people_in(people, rows) < database$min_count && !all(is_rare)) {
    rows <- integer()
  }
  replace(
    counts,
    is_rare,
    stats::rpois(sum(is_rare), length(rows) / max(sum(is_rare), 1))
  )
}

# More would be a second copy of the child.
max_guiding_levels <- 3

# The walk through one parent's rows cannot see what they share with other
# parents' rows: those of the same grandparent, or of the same second parent. So
# where they share much, that ancestor draws their level as a guide.
with_levels <- function(database, i) {
  link <- database$links[[i]]
  is_owner <- identical(i, owner_link(database, link$child))
  j <- if (is_owner) owner_link(database, link$parent) else i
  above <- database$links[j][1][[1]]
  if (is.null(above) || above$parent %in% database$public) {
    return(database)
  }
  numbers <- Filter(
    function(x) {
      is_plain_number(x) && !has_one_value_within(x, with_lone_rows(link$at))
    },
    database$tables[[link$child]][database$values[[link$child]]]
  )
  scores <- lapply(numbers, function(x) {
    ranks <- rank(as.double(x), na.last = "keep")
    scores <- stats::qnorm(ranks / (sum(!is.na(ranks)) + 1))
    if (is_owner) mean_by(scores, link$at, length(above$at)) else scores
  })
  columns <- database$tables[[above$parent]][database$values[[above$parent]]]
  evidence <- vapply(scores, evidence_of_groups, 1, above$at, columns)
  most <- min(sum(evidence > min_evidence / 2), max_guiding_levels)
  levels <- lapply(
    scores[utils::head(order(-evidence), most)],
    drawn_levels,
    above$at,
    nrow(columns)
  )
  names(levels) <- hidden_name(link, sprintf("level of %s", names(levels)))
  database$guides[[above$parent]] <- c(
    database$guides[[above$parent]],
    names(levels)
  )
  with_hidden(database, above$parent, levels, j)
}

# Each group's level of some scores, drawn from its posterior as a random
# effect. Given that, unlike their mean, its rows are independent.
drawn_levels <- function(x, at, size) {
  counts <- tabulate(at[!is.na(x)], size)
  means <- replace(mean_by(x, at, size), counts == 0, 0)
  within <- sum((x - means[at])^2, na.rm = TRUE) /
    max(sum(pmax(counts - 1, 0)), 1)
  between <- max(stats::var(x, na.rm = TRUE) - within, 0.01)
  trust <- between * counts / (between * counts + within + 1e-9)
  doubts <- sqrt(between * (1 - trust))
  round(trust * means + doubts * noise_apart_from(doubts * trust * means), 2)
}

# Normal noise whose variance is 1 and whose correlation with `x` is 0, exactly.
# By chance alone, plain noise would move the variance between 150 groups by a
# twentieth, and the model would learn that.
noise_apart_from <- function(x) {
  noise <- stats::.lm.fit(cbind(1, x), stats::rnorm(length(x)))$residuals
  noise / sqrt(mean(noise^2) + 1e-12)
}

# In nats, that groups differ in `x` by more than their own `columns` explain.
evidence_of_groups <- function(x, at, columns) {
  known <- which(!is.na(x + at))
  sizes <- tabulate(at[known], nrow(columns))
  used <- which(sizes > 0)
  if (length(used) < 2 || length(known) == length(used)) {
    return(0)
  }
  means <- mean_by(x, at, nrow(columns))
  inputs <- lapply(take_rows(columns, used), as_input)
  design <- design_of(inputs, length(used))
  design <- standard_design(design, cbind(means[used]), length(used) %/% 4)$x
  fit <- stats::lm.wfit(design, means[used], sizes[used])
  within <- length(known) - length(used)
  ratio <- sum(sizes[used] * fit$residuals^2) /
    fit$df.residual /
    (sum((x - means[at])[known]^2) / within + 1e-300)
  -stats::pf(ratio, fit$df.residual, within, lower.tail = FALSE, log.p = TRUE)
}

with_wants <- function(database, i) {
  link <- database$links[[i]]
  step <- learn_match(i, database, database$rules[[link$child]]$detect)
  wants <- take_rows(database$tables[[link$parent]][step$wanted], link$at)
  names(wants) <- names(step$wanted)
  if (!is.null(step$again)) {
    wants[[step$again]] <- rows_since_same(
      database,
      i,
      database$order[[link$child]]
    )
  }
  database$matches[[link$child]] <- c(
    database$matches[[link$child]],
    list(step)
  )
  with_hidden(database, link$child, wants)
}
