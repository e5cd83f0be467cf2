import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
CIRCLE = "No imports run in a circle"  # which an import that runs the wrong way may break too
PLANTS = {
    "Imports run one way": ("facemark/anatomy", "facemark.geometry"),
    CIRCLE: ("facemark_gui/panels", "facemark_gui.window"),
    "The window and the commands are siblings": ("facemark_gui", "facemark.cli.failures"),
    "The core imports no Qt": ("facemark/study", "qtpy"),
    "The window's process imports no torch": ("facemark_gui", "facemark.placing.model_file"),
    "Networks, placing and training import no VTK or ITK": ("facemark/training", "pyvista"),
}


def broken_contracts(tree):
    lint = "from importlinter.cli import lint_imports_command as run; run(['--no-cache'])"
    output = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", lint], cwd=tree, capture_output=True, encoding="utf-8"
    ).stdout
    assert "Contracts:" in output
    return {name for name in PLANTS if f"{name} BROKEN" in output}


def test_each_contract_fails_on_a_planted_import(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    assert {contract["name"] for contract in settings["contracts"]} == set(PLANTS)
    for package in (ROOT / "core" / "facemark", ROOT / "facemark_gui"):
        shutil.copytree(package, tmp_path / package.name)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)

    for contract, (package, module) in PLANTS.items():
        plant = tmp_path / package / "planted.py"
        plant.write_text(f"import typing\nif typing.TYPE_CHECKING:\n    import {module}\n")
        broken = broken_contracts(tmp_path)
        assert broken - {CIRCLE} == {contract} - {CIRCLE}
        assert contract != CIRCLE or CIRCLE in broken
        plant.unlink()


def test_the_window_truly_starts_without_torch():
    script = "import sys, facemark_gui.window; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_class_name_stands_for_two_things():
    files = (
        file for top in ("core", "facemark_gui", "resources") for file in (ROOT / top).rglob("*.py")
    )
    names = Counter(
        n for file in files for n in re.findall(r"(?m)^class ([A-Z]\w*)", file.read_text())
    )
    assert [name for name, count in names.items() if count > 1] == []
