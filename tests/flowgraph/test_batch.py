import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from dask.distributed import LocalCluster

from dlcv_stream.cli.replay import equalizing
from dlcv_stream.flowgraph.batch import outcomes_of

FILES = ["a.npz", "bad.npz", "b.dlcv", "c.npz"]


@pytest.fixture
def serial(dlcv_command):
    for seed, name in enumerate(FILES):
        dlcv_command("simulate", "--out", name, "--seed", seed, "--frames", 1500 if name == "a.npz" else 20)
    Path("bad.npz").write_text("not an archive")
    return dlcv_command("replay", *FILES, "--out", "serial", "--constellation", "qpsk", fails=True)


def assert_equals_serial(folder):
    assert sorted(path.name for path in Path(folder).glob("[!.]*")) == ["a.npz", "b.npz", "c.npz"]
    for name in "abc":
        np.testing.assert_equal(dict(np.load(f"{folder}/{name}.npz")), dict(np.load(f"serial/{name}.npz")))


def test_jobs_equal_the_serial_run_and_a_bad_file_stops_nothing(dlcv_command, serial):
    assert dlcv_command("replay", *FILES, "--out", "jobs", "--constellation", "qpsk", "--jobs", 2, fails=True) == serial
    assert "failed: not a NumPy" in serial and "1500 ok" in serial and "1 of 4 files failed" in serial
    assert_equals_serial("jobs")


def test_a_killed_worker_loses_nothing(serial, tmp_path):
    (tmp_path / "out").mkdir()
    jobs = [
        equalizing(
            tmp_path / name, {}, {"constellation": "qpsk"}, {"path": tmp_path / "out" / f"{Path(name).stem}.npz"}
        )
        for name in FILES
    ]
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster, ThreadPoolExecutor() as threads:
        outcomes = threads.submit(lambda: dict(outcomes_of(jobs, scheduler=cluster.scheduler_address)))
        while not any(worker.processing for worker in cluster.scheduler.workers.values()):
            time.sleep(0.01)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert not outcomes.done()
        assert outcomes.result(60)[0][0] == 1500
    assert_equals_serial("out")


def test_two_inputs_never_share_an_output(dlcv_command):
    assert "both" in dlcv_command("replay", "a.npz", "a.dlcv", "--out", "results", fails=True)
