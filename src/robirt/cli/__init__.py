"""The ``robirt`` command. It translates arguments to library calls, and nothing more."""

import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import robirt
from robirt.cli import console
from robirt.errors import InputError

COMMANDS = {
    "demo": "Try it on a simulated survey: scores, flags and a report.",
    "inspect": "Show what robirt sees in a file, with every doubt, and draft its codebook.",
    "score": "Score every respondent on every scale.",
    "calibrate": "Estimate item parameters, and save a model that scores new people.",
    "estimate": "Estimate differences, slopes and correlations that carelessness cannot fake.",
    "screen": "Flag the respondents whose answers are suspect, and say why.",
    "report": "Write one HTML page on the data, the respondents and the items.",
    "change": "Find who changed reliably between two occasions.",
    "dif": "Find the items that work differently in some group.",
    "items": "Analyse the items: difficulty, item-rest correlation, options, alpha and omega.",
    "table": "Tabulate theta and T for each sum score of a test or short form.",
    "times": "Find each respondent's speed, time-based fit, rapid answers and effort.",
    "preknowledge": "Test who does better on some named items than on the rest.",
    "similarity": "Find the pairs whose answers match too well.",
    "simulate": "Simulate answers, honest and aberrant, with the truth behind them.",
    "study": "Find which method and tuning constant suit a test, by simulation.",
}


def _app() -> App:
    app = App(
        name="robirt",
        help="Trustworthy test and survey scores when people answer carelessly, guess or cheat.",
        version=robirt.__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, purpose) in enumerate(COMMANDS.items()):
        app.command(f"robirt.cli.{name}:{name}", name=name, help=purpose, sort_key=order)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 0 when done, and 2 for bad input or usage."""
    try:
        with console.messages():
            _app()(arguments, exit_on_error=False, print_error=False)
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
