"""The `refold` command. Nothing is loaded until it is used, by when Ctrl-C gives no traceback."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from refold.events.errors import RefoldError

if TYPE_CHECKING:
    from cyclopts import App

# Each is the function `command` of `refold.cli.commands.NAME`, which returns the exit status or None.
GROUPS = {
    "Getting started": {
        "demo": "See refold at work on real theorems. It needs no key.",
        "setup": "Install Lean.",
        "doctor": "Say what is found and what is missing.",
    },
    "Checking proofs": {
        "check": "Check and audit proofs, one file or many rows.",
        "serve": "Check proofs over HTTP, for clients of Kimina Lean Server.",
        "mcp": "Offer the checker to coding agents.",
    },
    "Mending files": {
        "repair": "Find the proofs that fail, repair them and print a diff.",
        "upgrade": "Mend a Lean project after a toolchain or dependency bump.",
    },
    "Running experiments": {
        "mine": "Make tasks from files that verify.",
        "run": "Try to prove tasks with each model, seed and controller.",
        "resume": "Go on with a run that stopped.",
        "status": "Show a run's progress, solves, spend and failures.",
        "import": "Record another system's results as a run.",
        "merge": "Make one log of several, such as the shards of a run.",
    },
    "Asking what a run shows": {
        "report": "Write a run as one HTML page.",
        "show": "Show one episode, round by round.",
        "compare": "Say whether one controller solves more than another.",
        "replay": "Say what another rule would have chosen.",
        "audit": "Say whether a score changed any choice.",
        "fork": "Run episodes again from another rule's choice.",
        "predict": "Say whether the first call predicts a solve.",
        "learn": "Learn from a run which candidates lead to a solve.",
        "sql": "Query the log in SQL.",
        "export": "Write verified repairs or preference pairs for training.",
    },
    "Judging maths answers": {
        "judge": "Judge maths answers with Lean.",
        "certify": "Find a rule for accepting answers, with a bound on its errors.",
        "label": "Check by hand that proved statements match their problems.",
    },
}
COMMANDS = {name: summary for commands in GROUPS.values() for name, summary in commands.items()}
NO_SANDBOX = "--no-sandbox"  # every command takes it
YOUNG_OBJECTS = 20_000  # between searches for garbage; with Python's 700, imports are searched many times


def _version() -> str:
    from importlib.metadata import version

    return version("refold")


def build_app(arguments: Sequence[str] = ()) -> "App":
    from cyclopts import App, Group, Parameter

    app = App(
        name="refold",
        help="Check and repair Lean and Dafny proofs, run experiments, and judge maths answers.",
        help_epilogue=f"Checkers run in a sandbox. Where there is none, `{NO_SANDBOX}` goes on without it.",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (title, commands) in enumerate(GROUPS.items()):
        group = Group(title, sort_key=place)
        for rank, (name, summary) in enumerate(commands.items()):
            # The summary lists a command without loading it, but would hide the command's own help.
            short = None if name in arguments[:1] else summary
            target = f"refold.cli.commands.{name}:command"
            app.command(target, name=name, help=short, group=group, sort_key=rank)
    if not COMMANDS.keys() & arguments[:1]:
        app.register_install_completion_command()
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None and sys.getfilesystemencoding() == "ascii":  # or no other name could be read
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and idle threads spin
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or Python searches every module for garbage on its way out
    if isinstance(sys.stdout, io.TextIOWrapper):  # whatever the locale, as Lean's symbols and JSON need
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return 1
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # as DuckDB reports Ctrl-C
            return 1
        raise


def _run(arguments: Sequence[str]) -> int:
    from cyclopts import CycloptsError

    from refold.cli.output import note

    try:
        _require_text([*arguments, str(Path.cwd())])
        if NO_SANDBOX in arguments:
            from refold.runtime.verifiers.sandbox import VARIABLE

            os.environ[VARIABLE] = "1"
            arguments = [argument for argument in arguments if argument != NO_SANDBOX]
        status: int | None = build_app(arguments)(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (RefoldError, CycloptsError) as error:
        note(f"refold: {error}")
        return 2
    except OSError as error:
        # What is left to print may be the trouble, and Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader left, as `head` does
            return 1
        note(f"refold: {error}")
        return 2
    return status or 0


def _require_text(arguments: Sequence[str]) -> None:
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise RefoldError(f"the name {argument!r} is not UTF-8 text.") from None
