"""Where joblib's work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import active_children

from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor

from towerwatch.errors import InputError

_CONNECT_S = 10


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Without `jobs`, every core is used."""
    if scheduler is None:
        try:
            with parallel_config(n_jobs=jobs or -1):
                yield
        finally:
            # Idle workers would outlive the command, and hold its output open.
            if active_children():
                get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask; install towerwatch with its [dask] extra") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_S)
    except OSError, ValueError, TypeError:
        raise InputError(
            f"no Dask scheduler answers at {scheduler}; start one, and give its address as tcp://HOST:PORT"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_S)
        except TimeoutError:
            raise InputError(f"the scheduler has no workers; start one: dask worker {scheduler}") from None
        with parallel_config(backend="dask", n_jobs=-1):
            yield
