"""Timing calls against each other on a machine that may be busy."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from timeit import Timer
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

_BURST = 3e-4  # seconds: most bursts this short finish without being pre-empted


def race(statements: Iterable[str], names: dict[str, Any], rounds: int = 150) -> list[float]:
    """Microseconds for each statement: the first quartile of short bursts, taken in turn."""
    timers = [Timer(statement, globals=names) for statement in statements]
    calls = [max(int(_BURST / min(timer.repeat(3, 1))), 1) for timer in timers]
    bursts = [
        [timer.timeit(count) / count for timer, count in zip(timers, calls, strict=True)]
        for _ in range(rounds)
    ]
    return (1e6 * np.quantile(bursts, 0.25, axis=0)).tolist()


@contextmanager
def one_core() -> Iterator[None]:
    """Pinocchio's OpenMP threads would spin against each other on one core, so there are none."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def print_table(title: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Markdown."""
    columns = list(header)
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for cells in rows:
        texts = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)
