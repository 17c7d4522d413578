import os
import signal
import socket
from contextlib import suppress

import pytest
from distributed import Client, LocalCluster

from edgerotor.errors import InputError
from edgerotor_training.search import workers
from edgerotor_training.search.record import Settings
from edgerotor_training.search.searching import search
from edgerotor_training.search.workers import pool_for

SETTINGS = Settings(population=5, generations=2)


def searched(job, path, **where):
    with pool_for(job, **{"workers": None, "scheduler": None, **where}, log=print) as pool:
        record = search(job, SETTINGS, path, pool, print)
    return sorted(record.candidates, key=lambda each: each.shape), record.best


def test_a_cluster_that_loses_a_worker_finds_what_one_process_finds(job, tmp_path):
    killed, optimiser = tmp_path / "killed", job.recipe.optimiser

    def fatal_once(parameters):
        """The first worker to start a training is killed in the middle of it."""
        with suppress(FileExistsError):
            killed.symlink_to(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return optimiser(parameters)

    deadly = job._replace(recipe=job.recipe._replace(optimiser=fatal_once))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs={"dashboard": False}, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        pids = client.run(os.getpid).values()
        found = searched(deadly, tmp_path / "cluster.json", scheduler=cluster.scheduler_address)
        assert not [name for name in cluster.scheduler.worker_plugins if "edgerotor" in name]
    assert int(os.readlink(killed)) in pids
    assert found == searched(job, tmp_path / "alone.json", workers=1)


def test_a_missing_scheduler_is_named(job, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(InputError, match=f"expected a Dask scheduler at {address}"):
            searched(job, tmp_path / "s.json", scheduler=address)
