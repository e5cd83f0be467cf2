"""The two plots of a profile. The window shows the same diagrams as the report."""

from dataclasses import dataclass
from math import ceil

from facemark.analysis.profile.findings import ATYPICAL, CranialProfile, Likeness
from facemark.anatomy.landmarks import Status
from facemark.reports.diagram import Diagram

_ROW, _FONT, _TOP = 12, 9, 36
_FEMALE, _MALE = "#d55e00", "#1d7fc4"
_MOST_SAMPLES = 40


@dataclass(frozen=True)
class Ink:
    text: str = "#000000"
    quiet: str = "#5a5a5a"
    line: str = "#dddddd"


PRINT = Ink()


def percentile_plot(profile: CranialProfile, ink: Ink = PRINT) -> Diagram:
    diagram, (left, right) = Diagram(280, _TOP + _ROW * len(profile.used) + 30), (105, 195)
    diagram.text(4, 9, "Percentiles in the reference", _FONT + 1, ink.text, font_weight="bold")
    columns = {"mm": 94, "all": 222, "F": 246, "M": 270}
    for heading, x in columns.items():
        diagram.text(x, _TOP - 11, heading, _FONT, ink.quiet, text_anchor="end")
    bottom = _TOP + _ROW * len(profile.used)
    for tick in (0, 50, 100):
        _tick(diagram, left + (right - left) * tick / 100, bottom, str(tick), ink)
    for row, each in enumerate(profile.used):
        y = _TOP + _ROW * (row + 0.5)
        signs = "*" * (each.measured.status is Status.PREDICTED) + "†" * each.measured.reconstructed
        diagram.text(4, y, each.code[:11] + signs, _FONT, ink.text)
        place = left + (right - left) * each.percentile / 100
        diagram.line([((left + right) / 2, y), (place, y)], ink.quiet, 1)
        diagram.marker(place, y, "circle", 2.6, ink.text, ink.text)
        shares = each.percentile, each.among_females, each.among_males
        figures = (f"{each.measured.value:.1f}", *map(_percent, shares))
        for figure, x in zip(figures, columns.values(), strict=True):
            diagram.text(x, y, figure, _FONT, ink.text, text_anchor="end")
    key = ["F, M: among females, males"]
    key += ["* unreviewed"] * bool(profile.unreviewed) + ["† joined"] * bool(profile.reconstructed)
    diagram.text(4, bottom + 10, ";  ".join(key), _FONT - 1, ink.quiet)
    return diagram


def likeness_plot(profile: CranialProfile, ink: Ink = PRINT) -> Diagram:
    """A row for each population, the nearest first."""
    samples: dict[str, list[Likeness]] = {}
    for each in profile.likenesses:
        samples.setdefault(each.population, []).append(each)
    rows = list(samples.items())[:_MOST_SAMPLES]
    diagram, (left, right) = Diagram(400, _TOP + _ROW * len(rows) + 30), (146, 258)
    title = "Distance (D) and typicality (p) for each sample"
    diagram.text(4, 9, title, _FONT + 1, ink.text, font_weight="bold")
    sexes = {False: ("F", "circle", _FEMALE, 298), True: ("M", "square", _MALE, 364)}
    for sex, form, colour, x in sexes.values():
        diagram.marker(x - 22, _TOP - 11, form, 2.8, colour, colour)
        diagram.text(x, _TOP - 11, f"{sex} D", _FONT, ink.quiet, text_anchor="end")
        diagram.text(x + 32, _TOP - 11, "p", _FONT, ink.quiet, text_anchor="end")
    farthest = 2 * ceil(max(each.distance for _, both in rows for each in both) / 2 + 1e-9)
    bottom = _TOP + _ROW * len(rows)
    for tick in (0, farthest // 2, farthest):
        _tick(diagram, left + (right - left) * tick / farthest, bottom, str(tick), ink)
    for row, (population, both) in enumerate(rows):
        y = _TOP + _ROW * (row + 0.5)
        diagram.text(4, y, population[:30], _FONT, ink.text)
        for each in both:
            _, form, colour, x = sexes[each.male]
            is_typical, place = each.typicality >= ATYPICAL, each.distance / farthest
            fill, shade = (colour, ink.text) if is_typical else ("none", ink.quiet)
            diagram.marker(left + (right - left) * place, y, form, 2.8, fill, colour)
            diagram.text(x, y, f"{each.distance:.1f}", _FONT, shade, text_anchor="end")
            typicality = f"{each.typicality:.2f}" if is_typical else f"<{ATYPICAL}"
            diagram.text(x + 32, y, typicality, _FONT, shade, text_anchor="end")
    more = f"; {len(samples) - len(rows)} farther samples are not shown" * (
        len(samples) > len(rows)
    )
    key = f"F, M: females, males. A hollow marker: not like that group{more}"
    diagram.text(4, bottom + 10, key, _FONT - 1, ink.quiet)
    return diagram


def _tick(diagram: Diagram, x: float, bottom: float, words: str, ink: Ink) -> None:
    diagram.line([(x, _TOP - 3), (x, bottom)], ink.line, 0.7)
    diagram.text(x, _TOP - 11, words, _FONT - 1, ink.quiet, text_anchor="middle")


def _percent(value: float) -> str:
    return "<1" if value < 1 else ">99" if value > 99 else f"{value:.0f}"
