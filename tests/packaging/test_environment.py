import importlib.util
import shutil
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


@pytest.fixture
def environment(tmp_path):
    """The module in a copy of the project, noting its commands instead of running them."""
    shutil.copytree(ROOT / "packaging", tmp_path / "packaging")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    spec = importlib.util.spec_from_file_location(
        "environment", tmp_path / "packaging/environment.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.commands, module.refused = [], set()

    def succeeds(*command):
        module.commands.append(command)
        if "venv" in command:
            module.PROGRAMS.mkdir(parents=True)
            module.PYTHON.touch()
            (module.PROGRAMS / "pip").touch()
        return module.refused.isdisjoint(command)

    module.succeeds = succeeds
    return module


def installs(environment, for_tests):
    environment.commands.clear()
    environment.install_python_packages(for_tests)
    return any("pip" in command for command in environment.commands)


def test_installs_again_only_when_more_or_other_packages_are_wanted(environment):
    assert [installs(environment, tests) for tests in (False, False, True, True, False)] == [
        *(True, False, True, False, False)
    ]
    for changed in (environment.CONSTRAINTS, environment.ROOT / "pyproject.toml"):
        changed.write_text(changed.read_text() + "\n")
        assert [installs(environment, True), installs(environment, True)] == [True, False]


def test_a_failed_installation_is_tried_again(environment):
    environment.refused = {"pip"}
    with pytest.raises(SystemExit, match="installation failed"):
        installs(environment, False)
    environment.refused = set()
    assert installs(environment, False)


@pytest.mark.parametrize("user", [0, 1000])
def test_absent_libraries_are_installed_by_root_and_named_to_others(
    environment, monkeypatch, capsys, user
):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("os.geteuid", lambda: user, raising=False)
    environment.installed_system_packages = lambda: {"libgl1"}
    environment.refused = {"sudo"}
    environment.install_system_packages(["libgl1", "xvfb"])
    ending = "apt-get install -y --no-install-recommends xvfb"
    assert " ".join(environment.commands[-1]).endswith(ending) == (user == 0)
    assert (ending in capsys.readouterr().out) == (user != 0)


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "packaging/constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    installed = project["dependencies"] + project["optional-dependencies"]["dev"]
    for requirement in map(Requirement, installed):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert not any("+" in version for version in pins.values())
