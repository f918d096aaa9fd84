// All content arrives as JSON strings, which Typst never parses as markup.
#let report = json(bytes(sys.inputs.report))
#let secondary-colour = rgb("#59626d")
#let text-colour = rgb("#1b2026")

#set document(title: report.title, author: report.author, date: none)
#set text(font: report.fonts, size: 9pt, fill: text-colour, hyphenate: false)
#set par(leading: 0.6em, spacing: 0.9em)
#set page(paper: report.paper, margin: (x: 20mm, top: 19mm, bottom: 21mm), footer: context {
  set text(size: 7.5pt, fill: secondary-colour)
  [#report.provenance.last().last() #h(1fr) #counter(page).display("1 of 1", both: true)]
})
#show heading: set text(size: 11.5pt)
#show heading: set block(above: 1.9em, below: 0.9em)

// Allow line breaks inside words of at least `min-length` characters, so that they never overflow the page.
#let wrap-long-words(body, min-length) = {
  show regex("\S{" + str(min-length) + ",}"): word => {
    word.text.clusters().chunks(min-length - 1).map(chunk => box(chunk.join())).join()
  }
  body
}

#let render-table(item) = {
  let font-size = if item.header.len() > 6 { 8pt } else { 9pt }
  let render-cell(body, is-bold) = text(number-width: "tabular", weight: if is-bold { "bold" } else { "regular" }, body)
  let render-label(row) = {
    if row.colour != none { box(width: 7pt, height: 1.6pt, baseline: -2.2pt, fill: rgb(row.colour)) + h(4pt) }
    wrap-long-words(row.label, 16)
  }
  block(breakable: item.rows.len() > 12, above: 1.2em, below: 1.2em, {
    if item.title != "" { block(sticky: true, below: 0.7em, strong(wrap-long-words(item.title, 40))) }
    set text(size: font-size)
    table(
      columns: (1fr,) + (auto,) * (item.header.len() - 1),
      align: (x, y) => if x == 0 { left } else { right },
      inset: (x, y) => (left: if x == 0 { 2pt } else { font-size * 1.1 }, right: 2pt, y: 4pt),
      stroke: none,
      table.header(
        table.hline(stroke: 0.7pt + text-colour),
        ..item.header.map(title => text(fill: secondary-colour, wrap-long-words(title, 16))),
        table.hline(stroke: 0.4pt + secondary-colour),
      ),
      ..item.rows.map(row => (render-label(row), ..row.cells.zip(item.is_bold).map(pair => render-cell(..pair)))).flatten(),
      table.hline(stroke: 0.7pt + text-colour),
    )
    if item.footnote != "" { block(above: 0.7em, text(size: 7.5pt, fill: secondary-colour, wrap-long-words(item.footnote, 40))) }
  })
}

#let render-figure(item) = block(breakable: false, width: 100%, above: 1.4em, below: 1.4em, {
  let render-image = image.with(bytes(item.svg), format: "svg", alt: item.caption)
  context align(center, if measure(render-image()).height > 205mm { render-image(height: 205mm) } else { render-image() })
  text(size: 7.5pt, fill: secondary-colour, wrap-long-words(item.caption, 40))
})

#block(below: 0.9em, text(size: 16pt, weight: "bold", wrap-long-words(report.title, 24)))
#if report.author != "" { block(below: 0.8em, wrap-long-words(report.author, 40)) }
#text(fill: secondary-colour, wrap-long-words(report.subtitle, 40))

#if report.results.len() > 0 {
  heading("Summary")
  for paragraph in report.results.slice(0, calc.min(3, report.results.len())) { block(wrap-long-words(paragraph, 40)) }
}
#for item in report.summary_figures { render-figure(item) }
#for paragraph in report.results.slice(calc.min(3, report.results.len())) { block(wrap-long-words(paragraph, 40)) }

#for section in report.sections {
  heading(wrap-long-words(section.title, 30))
  for item in section.blocks {
    if item.kind == "table" {
      render-table(item)
    } else if item.kind == "warning" {
      block(width: 100%, fill: rgb("#fff6e0"), inset: 6pt, radius: 2pt, wrap-long-words(item.text, 40))
    } else {
      block(sticky: item != section.blocks.last() or section.blocks.len() == 1, wrap-long-words(item.text, 40))
    }
  }
  for item in section.figures { render-figure(item) }
}

= Methods
#for paragraph in report.methods { block(wrap-long-words(paragraph, 40)) }

#set text(size: 8pt)
#if report.references.len() > 0 {
  heading("References")
  enum(spacing: 0.9em, ..report.references)
}

#block(breakable: false, above: 2.4em)[
  = Record
  #grid(
    columns: (auto, 1fr),
    column-gutter: 12pt,
    row-gutter: 6pt,
    ..report.provenance.map(entry => (text(fill: secondary-colour, entry.first()), wrap-long-words(entry.last(), 70))).flatten(),
  )
]
