"""The manual's examples, run as they are printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import facemark
from facemark.cli.main import app
from tests.example_ct import example_ct
from tests.formats.scans.phantoms import datasets, save

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need a face, several specimens or minutes; the doctor has tests of its own.
ONLY_PARSED = re.compile(r"--model|--cluster|^(train|evaluate|depths|doctor)")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [code for kind, code in found if kind == language]


def commands(page):
    lines = re.findall(r"^facemark (.*)", "".join(blocks(page, "")), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the examples name, all made from the example skull."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copy(facemark.EXAMPLE, folder)
    ct = save(datasets(example_ct(), SeriesNumber=4), folder / "case-17")
    shutil.make_archive(ct, "zip", ct)
    shutil.copytree(ct, folder / "head-ct")
    landmarks = facemark.place(facemark.EXAMPLE)
    for name in ("landmarks.csv", "checkpoint.nts", "markups-folder/a.mrk.json"):
        facemark.write_landmarks(landmarks, folder / name)
    with facemark.open_study(folder / "lab.facemark", create=True) as study:
        facemark.import_landmarks(
            facemark.add_scan(study, folder / "skull.ply"), folder / "landmarks.csv"
        )
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    exec("\n".join(blocks(page, "python")), {})


def test_command_examples_run_or_at_least_parse(inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    known, ran = typer.main.get_command(app).commands, set()
    for words in (words for page in PAGES for words in commands(page)):
        line = " ".join(words)
        options = {o for each in known[words[0]].params for o in each.opts + each.secondary_opts}
        assert set(re.findall(r"(?<!\w)--?[a-z][a-z-]*", line)) <= options, line
        if not ONLY_PARSED.search(line) and Path(words[1]).exists():
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            ran.add(words[0])
    assert ran >= {"predict", "measure", "convert", "extract", "report"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
