"""The ``robirt`` command. It translates arguments to library calls, and nothing more."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

import robirt
from robirt.cli import console
from robirt.errors import InputError

# Each is the function of that name in the module of that name, and its docstring is its help.
COMMANDS = (
    *("demo", "inspect", "score", "screen", "report", "estimate", "change"),
    *("calibrate", "items", "dif", "table"),
    *("times", "preknowledge", "similarity", "simulate", "study"),
)
_HELP = """Trustworthy test and survey scores when people answer carelessly, guess or cheat.

Start with `robirt demo`, or with `robirt inspect FILE -o codebook.csv` on your own data.

`robirt COMMAND --help` lists a command's options.
"""


def _app(arguments: Sequence[str]) -> App:
    """The command that ``arguments`` name or, for the list in the help, all of them."""
    app = App(
        name="robirt",
        help=_HELP,
        version=robirt.__version__,
        default_parameter=Parameter(negative=(), show_default=_shown_default),
        result_action="return_value",
    )
    named = [name for name in COMMANDS if name in arguments[:1]]
    for order, name in enumerate(named or COMMANDS):
        app.command(getattr(import_module(f"robirt.cli.{name}"), name), sort_key=order)
    return app


def _shown_default(value: object) -> str | None:
    """A default as it would be typed. An option that is simply off shows none."""
    if value is None or value is False:
        return None
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 0 when done, and 2 for bad input or usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with console.messages():
            _app(arguments)(arguments, exit_on_error=False, print_error=False)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        from robirt.io.output import silence

        silence(sys.stdout)
    except (InputError, CycloptsError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except (KeyboardInterrupt, SystemError) as error:
        # An interrupt that lands as a kernel returns comes wrapped.
        if not isinstance(error.__cause__ or error, KeyboardInterrupt):
            raise
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def run() -> int:
    """``main`` in a process of its own, where settings that reach the whole process are safe."""
    # Blocks of rows already run on every core; a second pool inside NumPy only competes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create a million objects and no garbage. Searching them, now and again at exit,
    # would take a quarter of a small command's time.
    gc.set_threshold(100_000, 50, 50)
    status = main()
    gc.freeze()
    return status
