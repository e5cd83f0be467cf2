"""Check that Facemark needs no compiler: pip install uv && python -m tests.packaging.wheels

Resolves the pinned dependencies from wheels alone, for each system and Python, over the network.
uv does this, since pip reads the markers of every dependency as on the system that it runs on.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parents[2]
SYSTEMS = ("x86_64-manylinux_2_35", "x86_64-pc-windows-msvc", "aarch64-apple-darwin")
PYTHONS = ("3.11.0", "3.12.0", "3.13.0", "3.14.0")  # a pin can ask for a later patch release


def resolves(system, python):
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:"]
    command += ["--python-platform", system, "--python-version", python]
    command += ["-c", "packaging/constraints.txt", "pyproject.toml"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    return not subprocess.call(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    found = {each: resolves(*each) for each in product(SYSTEMS, PYTHONS)}
    for (system, python), is_fine in found.items():
        print(f"{system}, Python {python}: {'all wheels' if is_fine else 'FAILED'}")
    sys.exit(not all(found.values()))
