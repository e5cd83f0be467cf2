"""How Facemark starts a second process of its own."""

import sys

# -P keeps the working folder, which may be a folder of evidence, off the import path.
RUN_MODULE = ["-P", "-m"]


def module_command(module: str) -> list[str]:
    """The command that runs one of our modules as `__main__`. Arguments may follow it.

    In the bundle `sys.executable` is Facemark itself, whose launcher knows these flags too.
    """
    return [sys.executable, *RUN_MODULE, module]
