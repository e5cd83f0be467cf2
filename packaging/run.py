"""Make the environment if need be, and open the window: python packaging/run.py [SCAN]"""

import subprocess
import sys

from environment import PROGRAMS, prepare

if __name__ == "__main__":
    prepare(for_tests=False)
    sys.exit(subprocess.call([str(PROGRAMS / "facemark-gui"), *sys.argv[1:]]))
