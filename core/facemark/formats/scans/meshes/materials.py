"""The material files and images that a mesh names."""

import mmap
import re
from pathlib import Path, PureWindowsPath

LONGEST_PLY_HEADER = 2**20
_MAP_OPTIONS = r"(?:\s+-\w+(?:\s+(?:[-+.\d]+|on|off)(?=\s))*)*"
_MAP = re.compile(rf"(?i)(map_\w+|bump|disp|decal|norm|refl){_MAP_OPTIONS}\s+(.+)")


def files_named_by(mesh: Path) -> list[Path]:
    """The material files and images of an OBJ or a PLY, also those that are not there."""
    folder, libraries, names = mesh.parent, [], []
    if mesh.suffix.lower() == ".ply":
        with mesh.open("rb") as file:
            names = ply_images(file.read(LONGEST_PLY_HEADER).partition(b"end_header")[0])
    elif mesh.suffix.lower() == ".obj" and mesh.stat().st_size:
        with mesh.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            lines = re.findall(rb"mtllib[ \t]+([^\r\n]+)", text)
            lines = lines or re.findall(rb"MTLLIB[ \t]+([^\r\n]+)", text)
        names = [as_name(line.strip()) for line in lines]
        libraries = find_libraries(mesh, names)
        names += [image for library in libraries for _, _, image in _maps(library)]
    names = [name for name in names if "\0" not in name]
    named = [find_beside(folder, name) or folder / PureWindowsPath(name).name for name in names]
    return libraries + named


def as_name(text: bytes) -> str:
    return text.decode("utf-8-sig", "surrogateescape")


def ply_images(header: bytes) -> list[str]:
    return [as_name(name) for name in re.findall(rb"(?i)TextureFile +([^\r\n]+)", header)]


def find_libraries(mesh: Path, lines: list[str]) -> list[Path]:
    """The material files of an OBJ's `mtllib` lines, each of which has one name or several."""
    libraries = []
    for line in dict.fromkeys(lines):
        whole = find_beside(mesh.parent, line)
        found = [whole] if whole else [find_beside(mesh.parent, name) for name in line.split()]
        # Renaming a mesh and its material file leaves the old name in the mesh.
        libraries += list(filter(None, found)) or [mesh.with_suffix(".mtl")]
    return list(filter(Path.is_file, libraries))


def colour_images(library: Path) -> dict[str, str]:
    """The name of each material's image."""
    return {material: image for material, kind, image in _maps(library) if kind == "map_kd"}


def find_beside(folder: Path, name: str) -> Path | None:
    """A file that a mesh names, perhaps by a path on another computer or in another case.

    Only the mesh's folder and those below it are searched.
    """
    parts = PureWindowsPath(name.strip().strip('"')).parts
    for first in range(len(parts)):
        found: Path | None = folder
        for part in parts[first:]:
            entries = sorted(found.iterdir()) if found and found.is_dir() else []
            matches = [entry for entry in entries if entry.name.lower() == part.lower()]
            found = min(matches, key=lambda entry: entry.name != part, default=None)
        if found and found.is_file():
            return found
    return None


def _maps(library: Path) -> list[tuple[str, str, str]]:
    """The material, kind and name of every image in a material file."""
    maps, material = [], ""
    for line in as_name(library.read_bytes()).splitlines():
        if line.strip().lower().startswith("newmtl"):
            material = line.strip()[len("newmtl") :].partition("#")[0].strip()
        elif image := _MAP.match(line.strip()):
            maps.append((material, image[1].lower(), image[2]))
    return maps
