"""A real Dask scheduler and two worker processes, on loopback."""

from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def dask_cluster():
    """Yields its address, and a function that counts the tasks that it has run."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield (
            cluster.scheduler_address,
            lambda: sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()),
        )
