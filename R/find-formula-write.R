# A fitted linear relation as the simplest R code that fits.

# The number with the fewest digits within reach of `x`, or whose inverse has.
simplest_number <- function(x, reach) {
  reach <- max(reach, 1e-11 * abs(x))
  options <- c(0, rbind(signif(x, 1:12), 1 / signif(1 / x, 1:12)))
  # A year has a length that no sample of rounded ages could tell so finely.
  options <- append(options, sign(x) / c(365.25, 365.25 * 86400), 5)
  c(options[which(abs(options - x) <= reach)], x)[1]
}

scaled_term <- function(term, factor) {
  digits <- function(x) {
    nchar(format(signif(x, 12), digits = 12, scientific = TRUE))
  }
  if (factor == 1) {
    term
  } else if (digits(1 / factor) < digits(factor)) {
    call("/", term, signif(1 / factor, 12))
  } else {
    call("*", factor, term)
  }
}

sum_formula <- function(constant, terms, slopes) {
  if (
    length(slopes) > 1 &&
      length(unique(abs(slopes))) == 1 &&
      abs(slopes[1]) != 1
  ) {
    terms <- list(call("(", sum_formula(0, terms, sign(slopes))))
    slopes <- abs(slopes[[1]])
  }
  terms <- c(
    Map(scaled_term, terms, unname(abs(slopes))),
    if (constant != 0) abs(constant)
  )
  is_added <- c(slopes, constant[constant != 0]) > 0
  joined("-", c(list(joined("+", terms[is_added]) %||% 0), terms[!is_added]))
}

product_formula <- function(constant, terms, powers) {
  factors <- Map(
    function(term, power) if (power == 1) term else call("^", term, power),
    terms,
    unname(abs(powers))
  )
  scaled_term(
    joined(
      "/",
      c(list(joined("*", factors[powers > 0]) %||% 1), factors[powers < 0])
    ),
    constant
  )
}

# Constants to try, the simplest first, from each row's log of it. Rounding
# blurs that least in the rows where the product is largest.
product_constants <- function(logs, products, reach) {
  rough <- exp(mean(logs))
  fine <- exp(stats::weighted.mean(logs, (products / max(products))^2))
  unique(c(
    1,
    simplest_number(fine, 1e-3 * fine),
    simplest_number(rough, reach * rough),
    simplest_number(fine, reach * fine / 10),
    signif(fine, 9)
  ))
}
