"""Make the environment if need be, and build dist/facemark*: python packaging/bundle.py"""

import platform
import shutil
import sys

from environment import PYTHON, ROOT, prepare, succeeds

if __name__ == "__main__":
    prepare(for_tests=True)
    if not succeeds(PYTHON, "-m", "PyInstaller", "--noconfirm", "packaging/frozen/facemark.spec"):
        sys.exit("The bundle could not be built; PyInstaller gives the cause above.")
    dist, system = ROOT / "dist", platform.system()
    print("Packing it into one file. This takes some minutes.", flush=True)
    archive = shutil.make_archive(
        str(dist / f"facemark-{system}-{platform.machine()}".lower()),
        "zip" if system == "Windows" else "gztar",  # a ZIP would lose the links between libraries
        dist,
        "facemark",
    )
    print(f"\nThe bundle is {dist / 'facemark'}, and {archive} is the same in one file.")
