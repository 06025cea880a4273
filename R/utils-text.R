# Users' text. It is compared as UTF-8, and comes back as it went in.

is_text <- function(x) is.character(x) || is.factor(x)

trim <- function(text) trimws(text, whitespace = "[\\h\\v]")

# Bytes that R has no encoding for, as in the C locale, are taken as UTF-8.
as_utf8 <- function(text) {
  text <- as.character(text)
  unreadable <- which(
    Encoding(text) == "bytes" |
      Encoding(text) == "unknown" & is.na(iconv(text, "", "UTF-8"))
  )
  text[unreadable] <- `Encoding<-`(text[unreadable], "UTF-8")
  enc2utf8(text)
}

# Each of `text`, spelt as in `known` if it is there in another encoding.
spelt_as <- function(text, known) {
  strangers <- which(!text %in% known)
  if (length(strangers) == 0) {
    return(text)
  }
  found <- match(as_utf8(text[strangers]), as_utf8(known))
  replace(text, strangers[!is.na(found)], known[found[!is.na(found)]])
}
