"""Check that Facemark needs no compiler: python -m tests.packaging.wheels

Resolves its dependencies from wheels alone for each system. It needs the network.
"""

import platform
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import requires
from pathlib import Path

ROOT = Path(__file__).parents[2]
GLIBC = [f"manylinux_2_{minor}_x86_64" for minor in range(35, 16, -1)]  # Ubuntu 22.04 and older
PLATFORMS = {
    "Linux": [*GLIBC, "manylinux2014_x86_64"],
    "Windows": ["win_amd64"],
    "macOS": ["macosx_14_0_arm64"],
}


def resolves(tags, python):
    """torch goes apart: pip reads markers as on this system, and would ask for CUDA everywhere."""
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    torch = [each for each in needed if each.startswith("torch")]
    others = [
        each for each in (*needed, *requires("torch")) if each not in torch and ";" not in each
    ]
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder]
        pip += ["--only-binary", ":all:", "--python-version", python]
        pip += ["-c", ROOT / "packaging" / "constraints.txt", *(f"--platform={t}" for t in tags)]
        return not any(subprocess.call([*pip, *each]) for each in (others, ["--no-deps", *torch]))


if __name__ == "__main__":
    found = {name: resolves(tags, platform.python_version()) for name, tags in PLATFORMS.items()}
    for name, is_fine in found.items():
        print(f"{name}: {'every dependency has a wheel' if is_fine else 'FAILED'}")
    sys.exit(not all(found.values()))
