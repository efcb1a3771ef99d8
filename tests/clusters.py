"""A real Dask cluster of two processes, on this machine alone, which the tests share."""

import logging
import os
import signal
import sys
from contextlib import suppress

import cloudpickle
import distributed
import pytest

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import the tests


@pytest.fixture(scope="module")
def client():

    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page, with no dashboard
        silence_logs=logging.CRITICAL,
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def die_once(marker):
    """The first worker that gets here is killed, with no chance to tidy up."""
    with suppress(FileExistsError):
        marker.touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)
