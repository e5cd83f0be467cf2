"""Check that Facemark needs no compiler: python -m tests.packaging.wheels

Resolves its dependencies from wheels alone for each system. It needs the network.
"""

import platform
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
GLIBC = [f"manylinux_2_{minor}_x86_64" for minor in range(35, 16, -1)]  # Ubuntu 22.04 and older
PLATFORMS = {
    "Linux": [*GLIBC, "manylinux2014_x86_64"],
    "Windows": ["win_amd64"],
    "macOS": ["macosx_14_0_arm64"],
}


def resolves(tags, python):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--dry-run", "--ignore-installed", "--quiet", "--target", folder]
        options += ["--only-binary", ":all:", "--python-version", python]
        options += ["-c", ROOT / "packaging" / "constraints.txt"]
        options += [f"--platform={tag}" for tag in tags]
        return subprocess.call([sys.executable, "-m", "pip", "install", *options, *needed]) == 0


if __name__ == "__main__":
    found = {name: resolves(tags, platform.python_version()) for name, tags in PLATFORMS.items()}
    for name, is_fine in found.items():
        print(f"{name}: {'every dependency has a wheel' if is_fine else 'FAILED'}")
    sys.exit(not all(found.values()))
