"""Make the environment if need be, and run every check: python packaging/check.py [PYTEST ARGS]"""

import os
import sys

from environment import PYTHON, prepare, succeeds

CHECKS = {
    "linter": ["-m", "ruff", "check"],
    "formatter": ["-m", "ruff", "format", "--check"],
    "type checker": ["-m", "mypy"],
    "import contracts": ["-c", "from importlinter.cli import lint_imports_command as run; run()"],
    # A file's tests share their fixtures, so they stay in one of the two processes.
    "tests": ["-m", "pytest", "-n", "2", "--dist", "loadfile", *sys.argv[1:]],
}

if __name__ == "__main__":
    prepare(for_tests=True)
    os.environ["PYTHONUTF8"] = "1"  # the tests read and write UTF-8, on Windows too
    failed = []
    for name, arguments in CHECKS.items():
        print(f"\n== {name}", flush=True)
        if not succeeds(PYTHON, *arguments):
            failed.append(name)
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}.")
    print("\nAll checks passed.")
