"""Running many scans. The work is a stand-in here; test_predict.py runs the real model."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import distinct_names
from facemark.anatomy.surface import Layer
from facemark.app.batch import runners
from facemark.app.batch.job import JobResult, JobSettings, jobs_for
from facemark.app.batch.journal import Journal
from facemark.build import build_name
from facemark.cli.batch import run_batch
from facemark.cli.failures import Failures
from facemark.placing.options import Device, Method
from facemark.workers.worker import Worker

SETTINGS = JobSettings("skull", "0" * 64, Layer.BONE, Method.FULL, None, None, Device.CPU)


def work(job, progress=None):
    content = job.scan.read_text().split()[0]
    if content == "crash":
        print("a native library's last words", file=sys.stderr, flush=True)
        os._exit(9)
    point = np.array([[float(content), os.getpid(), 0]])
    return JobResult(LandmarkSet(job.specimen, ("n",), point, (Status.PREDICTED,), np.ones(1)))


def scans(folder, contents):
    paths = [folder / str(number) / "skull.ply" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.parent.mkdir()
        path.write_text(content)
    return paths


def collect(paths, runner, settings=SETTINGS):
    journal = Journal(paths[0].parents[1] / "out.csv")
    sets = run_batch(
        jobs_for(paths, distinct_names([path.stem for path in paths]), settings, None),
        runner,
        journal,
        Failures(),
    )
    return {each.specimen: each.positions[0, 0] for each in sets}


def test_a_crash_costs_one_scan_and_same_names_stay_apart(tmp_path, capfd):
    paths = scans(tmp_path, ["1", "crash", "3", "4"])
    found = collect(paths, lambda _, jobs: runners.in_processes([Worker(), Worker()])(work, jobs))
    assert list(found.items()) == [("skull", 1), ("skull-3", 3), ("skull-4", 4)]
    assert capfd.readouterr().err == f"skull.ply (skull-2): {runners.CRASHED}\n"


def test_processes_are_renewed_so_that_memory_stays_flat(tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "SCANS_A_PROCESS", 2)
    jobs = jobs_for(scans(tmp_path, "123"), list("abc"), SETTINGS, None)
    results = runners.in_processes([Worker()])(work, jobs)
    a, b, c = (done.landmarks.positions[0, 1] for _, done in results)
    assert a == b != c


def test_a_second_run_does_only_what_is_unfinished_or_changed(tmp_path):
    paths, done = scans(tmp_path, "123"), []

    def runner(_, jobs):
        for job in jobs:
            done.append(job.specimen)
            if len(done) == 3:
                raise KeyboardInterrupt
            yield job, work(job)

    with suppress(KeyboardInterrupt):
        collect(paths, runner)
    paths[0].write_text("10")
    assert collect(paths, runner) == {"skull": 10, "skull-2": 2, "skull-3": 3}
    assert done[3:] == ["skull", "skull-3"]
    collect(paths, runner, replace(SETTINGS, model_checksum="1" * 64))
    assert len(done) == 8


def test_a_scan_is_done_again_when_another_of_its_files_changes(tmp_path):
    (tmp_path / "other").write_text("1")
    (header := tmp_path / "head.mhd").write_text("1\nElementDataFile = other")
    journal, [job] = Journal(tmp_path / "out.csv"), jobs_for([header], ["head"], SETTINGS, None)
    assert journal.recall(job) is None
    journal.keep(job, work(job).landmarks)
    (tmp_path / "out.csv").write_text("what an unfinished run wrote")
    assert Journal(tmp_path / "out.csv").recall(job).positions[0, 0] == 1
    (tmp_path / "other").write_text("22")
    assert Journal(tmp_path / "out.csv").recall(job) is None


def test_a_scan_is_done_again_by_another_build_of_the_same_version(tmp_path, monkeypatch):
    (scan := tmp_path / "skull.ply").write_text("1")
    journal, [job] = Journal(tmp_path / "out.csv"), jobs_for([scan], ["skull"], SETTINGS, None)
    journal.recall(job)
    journal.keep(job, work(job).landmarks)
    assert journal.recall(job) is not None
    monkeypatch.setattr("facemark.app.batch.journal.build_name", lambda: f"{build_name()[:-2]}x)")
    assert journal.recall(job) is None


def test_on_a_cluster_a_crash_or_an_unreachable_scan_spoils_no_other(tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    paths = [*scans(tmp_path, ["1", "crash", "3"]), Path("absent.ply")]
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        cluster.scheduler.allowed_failures = 0
        runner = runners.on_cluster(cluster.scheduler_address)
        assert collect(paths, lambda _, jobs: runner(work, jobs)) == {"skull": 1, "skull-3": 3}
    errors = capsys.readouterr().err
    assert "absent.ply: " in errors
    assert f"(skull-2): {runners.CRASHED}" in errors
