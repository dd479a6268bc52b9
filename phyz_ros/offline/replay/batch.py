"""Many runs at once, through joblib: on this computer's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from joblib import Parallel, cpu_count, delayed, parallel_config

from phyz_ros.errors import PhyzError
from phyz_ros.offline.replay.run import INTERRUPTED, Progress
from phyz_ros.recording.digest import POINTS
from phyz_ros.recording.report import Run

_CONNECTION_TIME = 10.0  # s


def points_each(runs: int) -> int:
    """Curves get shorter as they get more, so that the report stays quick."""
    return max(min(POINTS, 4 * POINTS // runs), 64)


def run_folders(output: Path, runs: int) -> list[Path]:
    """Absolute, since a worker has its own working folder."""
    root = output.absolute()
    return [root / f"run_{k + 1:0{len(str(runs))}}" for k in range(runs)] if runs > 1 else [root]


def run_all(
    jobs: Sequence[Callable[[], Run]],
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Run]:
    """The jobs' runs, in their order. One that fails, or that Ctrl-C cuts off, says so."""
    runs = [Run(failure=INTERRUPTED) for _ in jobs]
    count = workers or (-1 if scheduler else min(cpu_count(), len(jobs)))
    try:
        with _backend(scheduler):
            parallel = Parallel(count, return_as="generator_unordered", batch_size=1)
            finished = parallel(delayed(_attempt)(k, job) for k, job in enumerate(jobs))
            for done, (k, run) in enumerate(finished, 1):
                runs[k] = run
                if run.failure == INTERRUPTED:
                    break
                if progress:
                    progress(done / len(jobs))
    except KeyboardInterrupt:
        pass
    return runs


def _attempt(number: int, job: Callable[[], Run]) -> tuple[int, Run]:
    try:
        return number, job()
    except (PhyzError, OSError) as error:
        return number, Run(failure=str(error))


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if not scheduler:
        yield
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECTION_TIME)
    except (OSError, ValueError) as error:
        raise PhyzError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _CONNECTION_TIME)
        except TimeoutError:
            raise PhyzError(f"the Dask scheduler at {scheduler} has no workers") from None
        with parallel_config(backend="dask"):
            yield
