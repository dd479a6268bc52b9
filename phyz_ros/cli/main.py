"""The `phyz` command: one module a subcommand, and one line here to register it.

Those modules import the library inside their functions, so that `--help` loads none of it.
"""

import json
import logging
import os
import sys

import typer

from phyz_ros import __version__
from phyz_ros.cli.check import check
from phyz_ros.cli.demo import demo
from phyz_ros.cli.identify import identify
from phyz_ros.cli.init import init
from phyz_ros.cli.replay import replay
from phyz_ros.cli.sim import sim
from phyz_ros.errors import PhyzError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(init)
app.command()(sim)
app.command()(check)
app.command()(identify)
app.command()(replay)


@app.callback(invoke_without_command=True)
def phyz(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Real-time contact control of humanoid and legged robots."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    """Run the command line. What a user can mend is one message on stderr and exit status 1."""
    # The matrices are small: BLAS threads would only spin. NumPy reads this when it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("phyz_ros.compiled").setLevel(logging.INFO)  # a line for each compilation
    try:
        app(prog_name="phyz")
    except (PhyzError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        if "--json" in sys.argv:
            print(json.dumps({"ok": False, "error": str(error)}))
        sys.exit(1)
