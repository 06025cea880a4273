# What a release should know of its table and weights before it is fitted.

# Returns whether the weights count people.
mention_release_weights <- function(table, weights, k, plan) {
  if (all(weights == weights[1]) && weights[1] == 1) {
    return(FALSE)
  }
  is_whole <- all(weights == round(weights))
  type <- plan$settings$weight_type
  is_counted <- is_whole &&
    (type %||%
      if (look_like_sampling(table, weights)) "sampling" else "frequency") ==
      "frequency"
  if (is_counted && is.null(type) && plan$min_count > 1) {
    mention(
      "`min_count` takes a weight of ",
      max(weights),
      " as that many people.",
      hint = "If each row is one person, give `weight_type = \"sampling\"`."
    )
  }
  mention_weight_column(table, weights)
  if (length(plan$keep) > 0 && k == nrow(table) && any(weights != weights[1])) {
    mention(
      "With `k` the number of rows, `keep` releases each real row once, so",
      " the kept columns follow the sample, and not the weights.",
      hint = "Any other `k` samples them by their weights."
    )
  }
  is_counted
}

# A level that no row has may be the name of someone who was left out. Few such
# levels, as on a scale, stay.
without_private_levels <- function(x) {
  if (!is.factor(x) || is.ordered(x) || nlevels(x) <= max_scale_levels) {
    return(x)
  }
  is_used <- tabulate(x, nlevels(x)) > 0
  `attr<-`(
    replace_cells(x, seq_along(x), cumsum(is_used)[unclass(x)]),
    "levels",
    levels(x)[is_used]
  )
}

max_scale_levels <- 12

# For synthpop's `cont.na`: NA, and a few repeated negative whole values among
# numbers that are otherwise not negative.
negative_codes <- function(x) {
  if (!is.numeric(x) || is_category(x)) {
    return(NA)
  }
  x <- as.double(x)
  codes <- unique(x[which(x < 0)])
  is_coded <- length(codes) <= 3 &&
    all(codes %% 1 == 0) &&
    length(unique(x)) > 20 &&
    all(tabulate(match(x, codes), length(codes)) >= 5)
  c(NA, if (is_coded) sort(codes))
}

mention_weight_column <- function(table, weights) {
  twins <- names(Filter(
    function(x) {
      is.numeric(x) &&
        isTRUE(all.equal(as.double(x) / mean(x), weights / mean(weights)))
    },
    table
  ))
  if (length(twins) > 0) {
    mention(
      "The weights are also the column ",
      ticked(twins),
      ". The release stands for the population already, so weighting it by",
      " that column would apply them twice.",
      hint = "Drop the column from `data`."
    )
  }
}
