"""The `hiforest` command: it loads only the command that was asked for, and turns errors into one line."""

import gc
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Annotated

import typer

from hiforest.cli.options import with_groups_expanded
from hiforest.cli.terminal import say

# Each is a function of that name, in the module of that name.
COMMANDS = (
    "demo",
    "clean",
    "score",
    "fit",
    "cluster",
    "compare",
    "evaluate",
    "flows",
    "review",
    "export",
)
_LIGHT_COMMANDS = ("clean", "score", "fit", "flows")
_HEAVY_OPTIONS = ("--report", "--device", "--scheduler")  # their libraries need SciPy or pandas


def main() -> None:
    arguments = sys.argv[1:]
    heavy = any(argument.startswith(_HEAVY_OPTIONS) for argument in arguments)
    if arguments and arguments[0] in _LIGHT_COMMANDS and not heavy:
        sys.meta_path.insert(0, _HideHeavyLibraries())
    # Being told to stop must remove half-written files, as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    # Imports make many objects and no garbage, and nothing need be collected on the way out.
    gc.set_threshold(200_000)
    bytes(30 << 20)  # once it has freed this much at once, glibc reuses blocks' memory and does not map it anew
    status = run(arguments)
    if "triton" not in sys.modules:  # it would report its objects as leaked
        gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line in this process, and return its exit status."""
    app = typer.Typer(
        add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_about)
    try:
        for name in [arguments[0]] if arguments and arguments[0] in COMMANDS else COMMANDS:
            command = getattr(importlib.import_module(f"hiforest.cli.{name}"), name)
            app.command(name, short_help=command.__doc__.partition("\n")[0])(with_groups_expanded(command))
        invoke = typer.main.get_command(app).main
        return invoke(list(arguments) or ["--help"], prog_name="hiforest", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} (see --help)", error.exit_code)
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{os.fsdecode(error.filename)}: {cause}" if isinstance(error.filename, str) else cause)
    except (ValueError, ImportError) as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory")


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that arrives in a callback or a finaliser, as it often does while LLVM compiles."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(0.02, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)


def _fail(message: str, status: int = 1) -> int:
    say(f"Error: {' '.join(message.splitlines())}")
    return status


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hiforest {version('hiforest')}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Find the outliers in a table with a Hybrid Isolation Forest.

    \b
    Examples:
      hiforest demo
      hiforest clean trips.csv -o clean.csv --report report.html
    """


class _HideHeavyLibraries:
    """Arrow imports pandas, and Numba SciPy wherever installed, which is slower than a small job."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(f"this command runs without {name}", name=name)
