# The HTML of nrg_report(). htmltools escapes all text.

html <- function(.tag, ...) htmltools::tag(.tag, list(...))

# Backticks mark names, which are set as code. All of it stays text.
sentence <- function(text) {
  parts <- strsplit(text, "`", fixed = TRUE)[[1]]
  lapply(seq_along(parts), function(k) {
    if (k %% 2 == 1) {
      return(parts[k])
    }
    htmltools::tag("code", list(parts[k]), .noWS = "outside")
  })
}

bullets <- function(texts, otherwise = NULL) {
  texts <- if (length(texts) > 0) texts else otherwise
  html("ul", lapply(unname(texts), function(text) html("li", sentence(text))))
}

html_table <- function(table) {
  cells <- lapply(table, function(x) {
    text <- if (is.numeric(x)) counted(signif(x, 3)) else as.character(x)
    replace(text, is.na(x), "not measured")
  })
  rows <- lapply(seq_len(nrow(table)), function(i) {
    html("tr", lapply(unname(cells), function(x) html("td", x[i])))
  })
  head <- html("tr", lapply(names(table), html, .tag = "th"))
  html(
    "div",
    class = "wide",
    html("table", html("thead", head), html("tbody", rows))
  )
}

report_style <- "
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; margin: 0 auto;
  max-width: 62rem; padding: 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem } h2 { border-bottom: 1px solid #888; margin-top: 2rem }
h2, h3, h4 { break-after: avoid }
nav a { margin-right: 1em; display: inline-block }
.mark, .verdict { border: 3px solid; padding: .5rem .8rem; font-weight: bold }
.mark { border-style: double; border-width: 6px }
.panels { display: grid; gap: .5rem;
  grid-template-columns: repeat(auto-fill, minmax(14rem, 1fr)) }
img { width: 100%; break-inside: avoid } .wide { overflow-x: auto }
table { border-collapse: collapse; font-size: .9rem; margin: .5rem 0 }
th, td { text-align: left; padding: .2rem .7rem .2rem 0;
  border-bottom: 1px solid #ccc }
pre { white-space: pre-wrap } code { overflow-wrap: anywhere }
@media print { nav { display: none } body { font-size: 11pt } }"

report_page <- function(title, sections, is_confidential) {
  ids <- paste0("section-", seq_along(sections))
  link <- function(id, name) html("a", href = paste0("#", id), name)
  section <- function(id, name, body) {
    html("section", id = id, html("h2", name), body)
  }
  mark <- if (is_confidential) {
    "CONFIDENTIAL: for the board. This page shows the real data."
  } else {
    "Data sheet for recipients. It is made from the release alone."
  }
  policy <- "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
  head <- list(
    html("meta", charset = "utf-8"),
    html("meta", name = "viewport", content = "width=device-width"),
    html("meta", `http-equiv` = "Content-Security-Policy", content = policy),
    html("link", rel = "icon", href = "data:,"),
    html("title", title),
    html("style", htmltools::HTML(report_style))
  )
  body <- list(
    html("p", class = "mark", mark),
    html("h1", title),
    html("nav", unname(Map(link, ids, names(sections)))),
    unname(Map(section, ids, names(sections), sections))
  )
  page <- html("html", lang = "en", html("head", head), html("body", body))
  paste0("<!DOCTYPE html>\n", htmltools::doRenderTags(page))
}

picture <- function(panel) {
  draw <- function() {
    graphics::par(mar = panel_margins, mgp = c(1.6, 0.5, 0), cex = 1)
    panel$draw()
  }
  htmltools::plotTag(
    draw(),
    panel$title,
    width = 280,
    height = 230,
    pixelratio = 1.6,
    suppressSize = "xy"
  )
}
