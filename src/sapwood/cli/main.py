"""The `sapwood` command. Each subcommand imports what is heavy only when it runs."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from sapwood import __version__
from sapwood.cli.console import tell
from sapwood.cli.export import export
from sapwood.cli.fit import fit
from sapwood.cli.forecast import forecast
from sapwood.cli.predict import predict
from sapwood.cli.report import report
from sapwood.cli.reproduce import reproduce

# Plain help starts twice as fast as Rich's.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(fit)
app.command()(forecast)
app.command()(predict)
app.command()(export)
app.command()(report)
app.command()(reproduce)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Find short, readable formulas in data."""
    if version:
        print(f"sapwood {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: list[str] | None = None) -> int:
    """Run the command and return its exit status. Bad input gets one line and no traceback."""
    if arguments is None:
        _collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every console can show every name.
    try:
        return app(arguments, prog_name="sapwood", standalone_mode=False) or 0
    except typer.TyperException as error:
        tell(f"Error: {' '.join(error.format_message().split()).rstrip('.')}. See --help.")
        return error.exit_code
    except OSError as error:
        tell(f"Error: {_describe(error)}")
    except ValueError as error:
        tell(f"Error: {error}")
    return 1


def _collect_garbage_seldom() -> None:
    """Imports make many lasting objects. Scanning them is a quarter of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _describe(error: OSError) -> str:
    place = "" if error.filename is None else f"{error.filename}: "
    return f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
