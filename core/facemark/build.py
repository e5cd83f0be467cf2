"""Telling any two builds of Facemark apart, even under one version number."""

import hashlib
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("facemark", "facemark_gui", "facemark_resources")
_TEXT_ENDINGS = (".py", ".json", ".typ")  # whose line ends a checkout on Windows changes
_BINARY_ENDINGS = (".safetensors", ".npz")


@cache
def build_name() -> str:
    """Such as "0.2.0 (build 3fa2c81b90de)": a checksum of the code, protocols and models."""
    digest = hashlib.sha256()
    if getattr(sys, "frozen", False):  # a bundle's code lies within its programs
        for program in sorted(Path(sys.executable).parent.glob("facemark*")):
            if program.is_file():
                digest.update(program.read_bytes())
    for package in _PACKAGES:
        spec = find_spec(package)
        for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
            for name, file in sorted(
                (f.relative_to(folder).as_posix(), f) for f in folder.rglob("*")
            ):
                if file.suffix in _TEXT_ENDINGS:
                    digest.update(name.encode() + file.read_bytes().replace(b"\r\n", b"\n"))
                elif file.suffix in _BINARY_ENDINGS:
                    digest.update(name.encode() + file.read_bytes())
    return f"{version('facemark')} (build {digest.hexdigest()[:12]})"
