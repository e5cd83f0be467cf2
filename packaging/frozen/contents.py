"""What goes into the bundle beside our code: libraries, their terms, and the icon."""

import re
import shutil
import subprocess
import sys
import sysconfig
from functools import cache
from importlib.metadata import Distribution, distribution, packages_distributions
from pathlib import Path

from packaging.requirements import Requirement

_HERE = Path(__file__).parent
_TERMS = re.compile(r"(^|/)(licen[cs]es/|sboms/.*spdx$|(licen[cs]e|copying|notice)[^/]*$)", re.I)
_NEEDLESS = re.compile(
    r"""torch/(test/|bin/(?!torch_shm_manager))  # PyTorch's own tests
    | lib(stdc\+\+|gcc_s|gbm)\.so  # the user's graphics driver needs the user's, which may be newer
    | .*\.dist-info/direct_url\.json  # names the folder that this was built in""",
    re.VERBOSE,
)


@cache
def libraries() -> list[Distribution]:
    """Facemark and all that it requires, without the developers' tools beside it."""
    found: dict[str, Distribution] = {}
    waiting = [Requirement("facemark")]
    seen = set(waiting)
    while waiting:
        wanted = waiting.pop()
        library = distribution(wanted.name)
        found[library.name] = library
        for each in set(map(Requirement, library.requires or ())) - seen:
            extras = ({"extra": extra} for extra in ("", *wanted.extras))
            if not each.marker or any(map(each.marker.evaluate, extras)):
                seen.add(each)
                waiting.append(each)
    return list(found.values())


def foreign_modules() -> list[str]:
    """What our libraries would import if they found it. Readline is GPL."""
    ours = {library.name for library in libraries()}
    others = (
        module for module, names in packages_distributions().items() if ours.isdisjoint(names)
    )
    return ["readline", "tkinter", *filter(str.isidentifier, others)]


def is_needed(name_in_bundle: str) -> bool:
    return not _NEEDLESS.match(Path(name_in_bundle).as_posix())


def draw_icon(path: Path) -> Path:
    """The window's own icon, on a tile."""
    import qtawesome
    from PySide6.QtWidgets import QApplication

    application = QApplication(["", "-platform", "offscreen"])
    layers = [{"color": "#1668c7", "scale_factor": 1.4}, {"color": "white", "scale_factor": 0.7}]
    icon = qtawesome.icon("mdi6.square-rounded", "mdi6.skull-scan", options=layers)
    icon.pixmap(512).save(str(path))
    application.quit()
    return path


def write_terms(bundle: Path, binaries: list[Path]) -> None:
    shutil.copy(_HERE.parents[1] / "NOTICE.md", bundle)
    folder = Path(shutil.copytree(_HERE / "licences", bundle / "licences"))
    for library in libraries():
        for file in library.files or ():
            is_terms = _TERMS.search(file.as_posix()) and file.suffix not in (".py", ".pyc")
            if is_terms or file.name == "METADATA":
                target = folder.joinpath(f"{library.name}-{library.version}", *file.parts[1:])
                _copy(Path(file.locate()), target)
    for place in (sysconfig.get_path("stdlib"), sys.base_prefix):
        for terms in Path(place).glob("LICENSE.txt"):
            _copy(terms, folder / f"Python-{sysconfig.get_python_version()}" / terms.name)
    for package in _debian_packages(binaries):
        _copy(Path("/usr/share/doc", package, "copyright"), folder / "system" / f"{package}.txt")


def _debian_packages(binaries: list[Path]) -> set[str]:
    names = [f"*/{path.name}" for path in binaries if path.parts[1] in ("lib", "usr")]
    if not (names and shutil.which("dpkg-query")):
        return set()
    owners = subprocess.run(["dpkg-query", "-S", *names], capture_output=True, text=True).stdout
    return set(re.findall(r"^([\w.+-]+):", owners, re.MULTILINE))


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
