"""Morphologika's text file of bracketed sections."""

import re
from collections.abc import Sequence

from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks import record
from facemark.formats.landmarks.points import (
    Line,
    MalformedError,
    check_count,
    count,
    landmark_set,
    lines_of,
    one_line,
    point_rows,
    rows_of,
)


def recognises(start: str) -> bool:
    return bool(re.search(r"(?im)^[ \t]*\[individuals\][ \t]*$", start))


def read(text: str, name: str) -> list[LandmarkSet]:
    sections: dict[str, list[Line]] = {}
    current: list[Line] = []
    for line, content in lines_of(text):
        if content.startswith("[") and content.endswith("]"):
            current = sections.setdefault(content[1:-1].strip().lower(), [])
        elif not content.startswith("'"):
            current.append((line, content))

    def size(section: str) -> int:
        if not sections.get(section):
            raise MalformedError(f"it has no [{section}] section")
        line, word = sections[section][0]
        return count(word, f"line {line}")

    specimens, landmarks = size("individuals"), size("landmarks")
    if size("dimensions") != 3:
        raise MalformedError("its landmarks are not three-dimensional")
    points = point_rows(sections.get("rawpoints", []), specimens * landmarks)
    if not points:
        return []
    names = [content for _, content in sections.get("names", [])]
    names = names or [f"{name}-{index + 1}" for index in range(specimens)]
    check_count(len(names), specimens, "names")
    sets = [
        landmark_set(specimen, points[index * landmarks : (index + 1) * landmarks])
        for index, specimen in enumerate(names)
    ]
    return record.restore_all(sets, record.in_lines(text))


def write(sets: Sequence[LandmarkSet]) -> str:
    # A name must not look like a section, or hold what begins a comment.
    names = [record.without_keywords(one_line(each.specimen)) for each in sets]
    names = [
        record.plain_name(name) if re.search(r"^\s*\[|[\"']", name) else name for name in names
    ]
    lines = ["[individuals]", str(len(sets)), "[landmarks]", str(len(sets[0].codes))]
    lines += ["[dimensions]", "3", "[names]", *names, "[rawpoints]"]
    for name, each in zip(names, sets, strict=True):
        # geomorph counts on exactly one comment line before each specimen.
        comments = record.as_comments(record.of_points(each, rows := rows_of(each), named=True))
        lines += [" ".join([f"'{name}", *comments]), *rows]
    return "\n".join(lines) + "\n"
