# Made-up values for identifiers and free text. Such a column is not modelled:
# it gets `fresh` values, like a key, in a *format* that is learnt from it.

# Columns by these names are about a person, however often a value repeats.
personal_pattern <- paste0(
  "(first|last|sur|fore|given|family|middle|full|contact)[._ ]?name",
  "|e[._ -]?mail|phone|mobile|(^|[._ ])fax|address|street|iban|passport"
)

# Of the rows with a value: those whose level lacks support, in free text.
least_rare_share <- 0.8

# `faking` has the user's `columns`, the `spared` ones, and `min_count`.
with_fakes <- function(database, faking) {
  wanted <- faking$columns
  labels <- lapply(stats::setNames(nm = private_tables(database)), function(x) {
    setdiff(names(database$tables[[x]]), linking_columns(database, x))
  })
  known <- c(unlist(labels), unlist(Map(in_table, names(labels), labels)))
  if (!is.null(wanted) && !(is.character(wanted) && all(wanted %in% known))) {
    fail_argument(
      "`fake` must name columns that are no links, not ",
      quoted(setdiff(wanted, known)),
      "."
    )
  }
  for (name in names(labels)) {
    table <- database$tables[[name]]
    own <- setdiff(value_columns(database, name), faking$spared)
    own <- setdiff(own, database$time[[name]])
    # Counting takes time, and a table of numbers needs none.
    delayedAssign("people", people_of_table(database, name))
    found <- Filter(
      function(x) {
        any(c(x, in_table(name, x)) %in% wanted) ||
          is.null(wanted) &&
            names_people(table[[x]], x, people, faking$min_count)
      },
      own
    )
    keys <- if (!is.null(database$containers)) database$fresh[[name]]
    keys <- setdiff(keys, c(faking$spared, loose_columns(database, name)))
    found <- c(found, names(Filter(is_text, table[keys])))
    least <- max(faking$min_count, least_format_count)
    formats <- lapply(table[found], learn_format, people, least)
    database$formats[[name]] <- if (length(found) > 0) formats
    database$fresh[[name]] <- union(database$fresh[[name]], found)
  }
  lapply(describe_fakes(faked_columns(database)), mention)
  database
}

faked_columns <- function(database) {
  Filter(length, lapply(database$formats, names))
}

describe_fakes <- function(columns) {
  if (length(columns) > 0) {
    labels <- ticked(labels_of_columns(columns), 100)
    paste0("Made-up values replace ", labels, ".")
  }
}

# Of the columns that are modelled, as those that get made-up values are not.
mention_identifiers <- function(database) {
  found <- lapply(stats::setNames(nm = private_tables(database)), function(x) {
    table <- database$tables[[x]]
    Filter(
      function(name) suggests_identifier(table[[name]], name),
      value_columns(database, x)
    )
  })
  if (any(lengths(found) > 0)) {
    mention(
      "Modelling ",
      ticked(labels_of_columns(Filter(length, found))),
      ", though a different value in most rows suggests an identifier.",
      hint = identifier_hint
    )
  }
}

# `columns` has some names for each table. A user who gave one table, with an
# `id` or without, knows of no others.
labels_of_columns <- function(columns) {
  is_plain <- all(names(columns) %in% c("data", "units", "rows"))
  labels <- if (is_plain) columns else Map(in_table, names(columns), columns)
  unlist(labels, use.names = FALSE)
}

names_people <- function(x, name, people, min_count) {
  if (!is_text(x) || is.ordered(x) || !any(is_known(x))) {
    return(all(min_count > 1, is.numeric(x)) && is_identifier(x, name))
  }
  first <- match(x, x, incomparables = NA)
  num_values <- vctrs::vec_unique_count(first[!is.na(first)])
  is_unique <- num_values >= 30 & num_values > 0.95 * sum(!is.na(first))
  supports <- count_people(people, first, length(x))[first]
  rare_share <- mean(supports < min_count, na.rm = TRUE)
  are_many <- num_values > max_few_values
  is_sensitive <- is_personal(name) &
    (are_many | rare_share > 0.5) |
    are_many & rare_share > least_rare_share
  is_unique || min_count > 1 && is_sensitive
}

is_personal <- function(names) {
  grepl(personal_pattern, names, ignore.case = TRUE, useBytes = TRUE)
}

# No part of a format rests on fewer people.
least_format_count <- 5

# A format is learnt from so many rows, and of so many tokens of each.
max_format_rows <- 5000
max_tokens <- 24

# A *token* is a run of letters, a run of digits, or any other character. A
# value's *shape* is its tokens' kinds.
tokens_of <- function(text) {
  found <- gregexpr("(?s)\\p{L}+|[0-9]+|.", text, perl = TRUE)
  lapply(regmatches(text, found), utils::head, max_tokens)
}

kinds_of <- function(tokens) {
  kinds <- tokens
  patterns <- c(
    a = "^\\p{L}",
    A = "^\\p{Lu}+$",
    N = "^\\p{Lu}\\p{Ll}",
    `9` = "^[0-9]"
  )
  for (kind in names(patterns)) {
    kinds[grepl(patterns[[kind]], tokens, perl = TRUE)] <- kind
  }
  kinds
}

learn_format <- function(x, people, least) {
  all <- key_text(list(x))
  known <- which(!is.na(all))
  rows <- known[rows_by_weight(rep(1, length(known)), max_format_rows)]
  is_mail <- isTRUE(mean(grepl("^[^@ ]+@[^@ ]+$", all[rows])) > 0.5)
  tokens <- tokens_of(if (is_mail) sub("@.*", "", all[rows]) else all[rows])
  shape <- vapply(tokens, function(x) paste(kinds_of(x), collapse = ""), "")
  shape <- match(shape, unique(shape))
  people <- people_rows(people, rows)
  common <- which(count_people(people, shape) >= least & max(shape, 0) > 0)
  shapes <- lapply(common, function(k) {
    learn_shape(tokens[shape == k], people_rows(people, shape == k), least)
  })
  is_varied <- vapply(
    shapes,
    function(x) anyNA(vapply(x, `[[`, "", "text")),
    NA
  )
  list(
    shapes = c(shapes[is_varied], list(plain_shape(all[rows], is_mail))),
    shares = c(tabulate(shape)[common][is_varied], 1e-9),
    is_mail = is_mail,
    is_unique = !anyDuplicated(all[known]),
    known_share = length(known) / max(length(x), 1),
    # A level that no row has may still be someone's address.
    real = unique(text_hashes(union(all[known], stats::na.omit(levels(x)))))
  )
}

# For each token, its `kind`, and its fixed `text` or its `sizes`.
learn_shape <- function(tokens, people, least) {
  tokens <- do.call(rbind, tokens)
  lapply(seq_len(ncol(tokens)), function(j) {
    sizes <- nchar(tokens[, j])
    is_common <- count_people(people, sizes)[sizes] >= least
    sizes <- if (any(is_common)) {
      sizes[is_common]
    } else {
      round(stats::median(sizes))
    }
    list(
      kind = kinds_of(tokens[1, j]),
      text = if (all(tokens[, j] == tokens[1, j])) {
        tokens[1, j]
      } else {
        NA_character_
      },
      sizes = sort(sizes)[rows_by_weight(rep(1, length(sizes)), 20)]
    )
  })
}

# For values with no shape in common: one word, or one number.
plain_shape <- function(text, is_mail) {
  is_number <- isTRUE(mean(grepl("^[-+() .0-9]+$", text)) > 0.5)
  kind <- if (is_mail) {
    "a"
  } else if (is_number) {
    "9"
  } else {
    "N"
  }
  size <- clamp(2 * round(stats::median(c(nchar(text), 8)) / 2), 4, 8)
  list(list(kind = kind, text = NA_character_, sizes = size))
}

# By these a made-up value is told from every real one, which the model need not
# then hold. Letter case is ignored.
text_hashes <- function(text) {
  bytes <- lapply(lower_case(text), charToRaw)
  sizes <- lengths(bytes)
  weights <- (seq_len(max(sizes, 0))^3 * 7654321 + 1234567) %% 4294967291
  terms <- (as.double(unlist(bytes)) + 1)^2 * weights[sequence(sizes)]
  sum_by(terms %% 4294967291, rep(seq_along(text), sizes), length(text))
}

# A format that is all but used up grows by a character every few rounds.
rounds_per_character <- 8

# Chunks after the first add their `number`, so unique values stay so.
made_up <- function(format, count, number = 1) {
  values <- rep(NA_character_, count)
  open <- which(stats::runif(count) < format$known_share)
  round <- 0
  while (length(open) > 0) {
    shape <- sample.int(
      length(format$shapes),
      length(open),
      TRUE,
      format$shares
    )
    for (k in unique(shape)) {
      values[open[shape == k]] <- spelt_shape(
        format$shapes[[k]],
        sum(shape == k),
        round %/% rounds_per_character
      )
    }
    values[open] <- paste0(
      values[open],
      if (number > 1 && format$is_unique) sprintf("0%06d", number),
      if (format$is_mail) sample(mail_domains, length(open), replace = TRUE)
    )
    repeats <- open[text_hashes(values[open]) %in% format$real]
    if (format$is_unique) {
      is_new <- seq_len(count) %in% open
      is_twin <- duplicated(
        lower_case(values)[order(is_new)],
        incomparables = NA
      )
      repeats <- union(repeats, order(is_new)[is_twin])
    }
    open <- repeats
    round <- round + 1
  }
  values
}

# Reserved by RFC 2606, so no mail can reach anyone.
mail_domains <- c("@example.com", "@example.net", "@example.org")

spelt_shape <- function(shape, count, extra) {
  last <- max(which(is.na(vapply(shape, `[[`, "", "text"))))
  parts <- lapply(seq_along(shape), function(j) {
    token <- shape[[j]]
    if (!is.na(token$text)) {
      return(token$text)
    }
    sizes <- token$sizes[sample.int(length(token$sizes), count, TRUE)]
    spelt_token(token$kind, pmin(sizes, 64) + extra * (j == last))
  })
  do.call(paste0, parts)
}

# Words take vowels and consonants in turn, so that they can be read.
spelt_token <- function(kind, sizes) {
  vowels <- c("a", "e", "i", "o", "u")
  characters <- lapply(seq_len(max(sizes)), function(i) {
    among <- switch(
      kind,
      `9` = as.character(if (i == 1 && max(sizes) > 1) 1:9 else 0:9),
      A = LETTERS,
      if (i %% 2 == 0) vowels else setdiff(letters, c(vowels, "q", "x"))
    )
    among <- if (kind == "N" && i == 1) toupper(among) else among
    sample(among, length(sizes), replace = TRUE)
  })
  substr(do.call(paste0, characters), 1, sizes)
}
