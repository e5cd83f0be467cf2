import subprocess
import sys


def test_points_where_a_ct_ends_are_missing(shared_data, tmp_path):
    scan, output = shared_data / "ct" / "visible-human-male", tmp_path / "out.csv"
    subprocess.run([sys.executable, "-m", "facemark", "predict", scan, "-o", output], check=True)
    for code in ("v", "b"):  # the scan cuts off the vault
        assert f"visible-human-male,{code},,,,missing," in output.read_text()
