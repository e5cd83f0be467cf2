"""A profile as a section of a report, or as a page of its own."""

from collections.abc import Iterator
from pathlib import Path

from facemark.analysis.profile.findings import CranialProfile
from facemark.build import build_name
from facemark.reports.document import Block, Figures, Paragraph, Title, write_pdf
from facemark.reports.profile_plots import likeness_plot, percentile_plot

_TALLEST = 1.2  # of a figure, in widths of the page


def profile_blocks(profile: CranialProfile) -> Iterator[Block]:
    yield Paragraph(profile.verdict(), strong=True)
    if profile.like_none:
        yield Paragraph(profile.on_likeness(), strong=True)
    sentences = ("" if profile.like_none else profile.on_likeness(), profile.on_accuracy())
    for text in filter(None, (*sentences, " ".join(profile.remarks()))):
        yield Paragraph(text)
    if profile.used:
        yield Paragraph(profile.reference.description)
        plots = percentile_plot(profile), likeness_plot(profile)
        width = max(sum(each.width for each in plots), plots[0].height / _TALLEST)
        yield Figures([each.svg() for each in plots], [each.width / width for each in plots])


def write_profile(profile: CranialProfile, path: Path) -> None:
    name = f"Profile of {profile.specimen}"
    blocks = [Title(name), *profile_blocks(profile)]
    write_pdf(blocks, name, f"{name[:90]} · Facemark {build_name()}", path)
