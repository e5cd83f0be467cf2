// Sets the blocks of facemark.reports.document. Every string in them is shown as it is.
#let data = json(bytes(sys.inputs.document))
#let padding = 2.4pt + float(sys.inputs.spacing) * 1pt
#let (quiet, rule) = (luma(90), 0.3pt + luma(200))
#let margin = (x: 18mm, top: 16mm, bottom: 20mm)

#set text(font: data.fonts, size: 8pt, lang: "en", top-edge: 0.8em, bottom-edge: -0.2em)
#set par(leading: 0.3em, spacing: 0.7em, linebreaks: "simple")
#set document(title: data.at("name", default: none))
#set page(
  ..if "width" in data {
    (width: data.width * 1pt, height: auto, margin: 4pt)
  } else {
    let number = context [Page #here().page() of #counter(page).final().first()]
    let line = grid(columns: (1fr, auto), gutter: 2em, data.footer, number)
    (paper: "a4", margin: margin, footer: text(7pt, fill: quiet, line))
  },
)
#show heading: set text(11.5pt)
#show heading: set block(above: 15pt, below: 6pt)
// A word that is wider than its cell, such as a long ID, may break anywhere.
#let breakable(words) = if words.len() < 25 { words } else {
  show regex("[!-~]{25,}"): word => word.text.clusters().map(box).join()
  words
}

#let cell(entry) = if type(entry) == str { breakable(entry) } else {
  if entry.strong { strong(breakable(entry.text)) } else { breakable(entry.text) }
  if entry.note != "" [ #text(6.5pt, fill: quiet, breakable(entry.note))]
}

#let set-table(block) = {
  set text(7.5pt)
  let named = block.headings.len() == 0
  table(
    columns: block.shares.map(share => share * 1fr),
    align: (column, _) => if column in block.right { right } else { left },
    inset: (x: 4pt, y: padding),
    stroke: (_, row) => (bottom: if row == 0 and not named { 0.6pt } else { rule }),
    ..if not named { (table.header(..block.headings.map(strong)),) },
    ..block
      .rows
      .map(row => {
        // Only a row of very long text may run over two pages.
        let long = row.any(entry => type(entry) == str and entry.len() > 600)
        row
          .enumerate()
          .map(((column, entry)) => table.cell(
            breakable: long,
            if named and column == 0 { text(fill: quiet, entry) } else { cell(entry) },
          ))
      })
      .flatten(),
  )
}

#let set-figures(each) = block(
  breakable: false,
  sticky: each.leads,
  width: 100%,
  {
    let pictures = each.svgs.map(svg => image(bytes(svg), format: "svg", width: 100%))
    align(center, grid(columns: each.shares.map(share => share * 100%), ..pictures))
    if each.caption != "" { align(center, block(below: 10pt, breakable(each.caption))) }
  },
)

#let blank(label, words) = box(width: 100%, height: 34pt, stroke: (bottom: 0.5pt), inset: (y: 3pt))[
  #place(bottom, words)
  #place(bottom, dy: 14pt, text(7pt, fill: quiet, label))
]

#let set-signatures(each) = block(
  breakable: false,
  inset: (bottom: 12pt),
  grid(
    columns: (3fr, 3fr, 1.5fr),
    gutter: 14pt,
    ..each
      .signers
      .map(((role, name)) => (blank(role, name), blank("Signature", ""), blank("Date", "")))
      .flatten(),
  ),
)

#for each in data.blocks {
  if each.kind == "title" {
    block(below: 10pt, text(17pt, strong(breakable(each.text))))
  } else if each.kind == "heading" {
    heading(each.text)
  } else if each.kind == "paragraph" {
    block(
      sticky: each.leads,
      if each.strong { text(9.5pt, strong(each.text)) } else { breakable(each.text) },
    )
  } else if each.kind == "texttable" {
    set-table(each)
  } else if each.kind == "figures" {
    set-figures(each)
  } else {
    set-signatures(each)
  }
}
#context {
  let (page, y, ..) = here().position()
  let share = calc.min((y - margin.top) / (297mm - margin.top - margin.bottom), 0.999)
  [#metadata(page - 1 + share) <end>]
}
