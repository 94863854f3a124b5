"""Against a real scheduler and two worker processes on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest
from distributed import Client

import bnlang
from bnlang.engines.progress import reporting_to
from tests.api.test_fitting import with_gaps
from tests.networks import grid_tables

CHAIN = "var X[0] ~ 0.5\nfor t in 1..6 {{ var X[t] | X[t - 1] {} }}"
TRUTH = CHAIN.format("{ true -> 0.8; false -> 0.3 }")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and the worker processes."""
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", str(folder / "scheduler.json")]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=folder / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "scheduler.json").read_text())["address"], workers


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    frame = with_gaps(bnlang.compile(TRUTH).sample(6000, seed=1), 0.2)
    for part in range(12):
        frame[500 * part : 500 * (part + 1)].to_parquet(
            folder / f"part-{part}.parquet", index=False
        )
    return folder


def test_samples_estimates_and_slices_are_the_same(cluster):
    model, evidence = bnlang.from_tables(grid_tables(8)), {"C7_7": "a"}
    with Client(cluster[0]) as client:
        assert model.sample(150_000, evidence, seed=3, scheduler=client).equals(
            model.sample(150_000, evidence, seed=3)
        )
        for query, options in [
            ("marginals(*)", {"method": "importance", "samples": 2000}),
            ("marginals(*)", {"method": "gibbs", "samples": 6000, "chains": 4}),
            ("marginals(*)", {"memory": model.plan().peak_bytes // 3}),
            ("mpe(*)", {"memory": model.plan("mpe(*)").peak_bytes // 3}),
        ]:
            there = bnlang.from_tables(grid_tables(8)).query(
                query, evidence, scheduler=client, **options
            )
            here = model.query(query, evidence, **options)
            # Sums of exact slices may differ in their last bit, with the layout of the arrays.
            assert str(there) == str(here) if here.exact else there.to_dict() == here.to_dict()


def test_predict_from_the_command_line(cluster, parts, command, tmp_path):
    (tmp_path / "m.bn").write_text(TRUTH)
    arguments = ("predict", "m.bn", parts, "--target", "X[3]", "-o")
    assert command(*arguments, "here.parquet")[0] == 0
    assert command(*arguments, "there.parquet", "--scheduler", cluster[0])[0] == 0
    assert pq.read_table("there.parquet").equals(pq.read_table("here.parquet"))


def test_fit_survives_the_loss_of_a_worker(cluster, parts):
    address, workers = cluster
    model = bnlang.compile(CHAIN.format("~ ?"))

    def kill_midway(activity, share_done):
        if activity == "EM iteration 2":
            workers[0].kill()

    with reporting_to(kill_midway):
        there = model.fit(parts, scheduler=address)
    assert workers[0].wait(10) != 0
    assert there.report == model.fit(parts).report
