"""Makes .venv and the system libraries ready. Runs on a bare Python, so standard library only."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
OLDEST_PYTHON = (3, 11)

WINDOW_PACKAGES = """
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libgl1-mesa-dri libglib2.0-0
    libglx-mesa0 libopengl0 libx11-xcb1 libxcb-cursor0 libxcb-glx0 libxcb-icccm4 libxcb-image0
    libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-shm0 libxcb-sync1
    libxcb-util1 libxcb-xfixes0 libxcb-xkb1 libxcursor1 libxkbcommon-x11-0 libxrender1
""".split()  # noqa: SIM905
TEST_PACKAGES = ["xauth", "xvfb"]


def prepare(for_tests: bool) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Facemark needs Python {}.{} or later.".format(*OLDEST_PYTHON))
    install_system_packages(WINDOW_PACKAGES + TEST_PACKAGES * for_tests)
    install_python_packages(for_tests)


def succeeds(*command: object) -> bool:
    return subprocess.call([str(word) for word in command], cwd=ROOT) == 0


def install_python_packages(for_tests: bool) -> None:
    """Install, unless this very set was installed before."""
    recipe = bytes(ROOT) + CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    wanted = hashlib.sha256(recipe).hexdigest() + " dev" * for_tests
    stamp = VENV / "facemark-installed.txt"
    if PYTHON.exists() and stamp.exists() and stamp.read_text().startswith(wanted):
        return
    print(
        "Installing Facemark in .venv. This needs the network and some minutes, once.", flush=True
    )
    has_pip = PYTHON.exists() and any(PROGRAMS.glob("pip*"))
    if not has_pip and not succeeds(sys.executable, "-m", "venv", VENV):
        sys.exit("The environment could not be made. On Debian: sudo apt-get install python3-venv")
    stamp.unlink(missing_ok=True)
    project = ".[dev]" if for_tests else "."
    if not succeeds(PYTHON, "-m", "pip", "install", "-c", CONSTRAINTS, "-e", project):
        sys.exit("The installation failed; pip gives the cause above.")
    stamp.write_text(wanted)


def install_system_packages(packages: list[str]) -> None:
    """On Debian and its kin, install what is absent if that needs no password; else say how."""
    if not (shutil.which("dpkg-query") and shutil.which("apt-get")):
        return
    absent = sorted(set(packages) - installed_system_packages())
    if not absent:
        return
    update = ["apt-get", "update"]
    install = ["apt-get", "install", "-y", "--no-install-recommends", *absent]
    as_root = [] if getattr(os, "geteuid", int)() == 0 else ["sudo", "-n"]
    if not as_root or (shutil.which("sudo") and succeeds(*as_root, "true")):
        succeeds(*as_root, *update)  # one stale source fails this, yet the rest may do
        if succeeds(*as_root, "env", "DEBIAN_FRONTEND=noninteractive", *install):
            return
    command = shlex.join(["sudo", "sh", "-c", f"{shlex.join(update)}; {shlex.join(install)}"])
    print(f"The window needs system libraries. Install them with:\n\n    {command}\n", flush=True)


def installed_system_packages() -> set[str]:
    """With the names that they provide, since releases rename packages (libglib2.0-0t64)."""
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    return {
        name for line in lines if line.startswith("installed ") for name in re.split("[ ,]", line)
    }
