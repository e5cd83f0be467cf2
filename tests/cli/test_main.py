import subprocess
import sys


def test_help_lists_the_commands_and_loads_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "facemark", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {"predict", "extract", "convert", "measure", "depths"} <= set(done.stdout.split())
    assert "typer" in done.stderr.split()
    assert not {"numpy", "scipy", "torch", "vtkmodules"} & set(done.stderr.split())
