"""The options with which `replay`, `sim` and `demo` record, compare and report."""

from pathlib import Path
from typing import Annotated

import typer

RecordOption = Annotated[
    Path | None, typer.Option(metavar="BAG", help="Record into this new folder, for phyz replay.")
]
