"""Running a job at a terminal: a progress bar, notices, and a Ctrl-C that loses nothing."""

import logging
import os
import shlex
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import anyio
from rich import progress as bars
from rich.console import Console

from refold.cli.options import DEFAULT_LOG
from refold.cli.output import note
from refold.events.concurrency import task_group
from refold.events.runs import Outcome
from refold.runtime.notices import notices
from refold.runtime.runs.execution import Facilities, Progress

NOTICE_SECONDS = 15.0

T = TypeVar("T")


class _Terminal(Progress):
    """A bar on a terminal, and a notice now and then anywhere else."""

    def __init__(self) -> None:
        self.run: str | None = None
        self.bar = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[solves]}"),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self.bar.add_task("starting", total=None, solves="", visible=False)
        self._label = ""
        self._total = self._done = self._solved = 0
        self._shown = time.monotonic()

    def begin(self, run: str, label: str, total: int, done: int = 0) -> None:
        self.run, self._label, self._total, self._done, self._solved = run, label, total, done, 0
        self.bar.start()
        self.bar.reset(self._task, total=total, completed=done, description=label, visible=True, solves="")

    def advance(self, *, solved: bool = False) -> None:
        self._done += 1
        self._solved += solved
        if not self.bar.disable:
            self.bar.update(
                self._task, completed=self._done, solves=f"{self._solved} solved" * bool(self._solved)
            )
        elif time.monotonic() - self._shown > NOTICE_SECONDS:
            self._shown = time.monotonic()
            done = f"{self._done} of {self._total} {self._label} done, {self._solved} solved"
            notices.info(f"{time.strftime('%H:%M:%S')} Run {self.run}: {done}.")

    def stop(self) -> None:
        if not self.bar.disable:
            with suppress(OSError):  # the terminal is gone
                self.bar.stop()


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"{'warning: ' * (record.levelno >= logging.WARNING)}{record.getMessage()}")


def run_at_terminal(
    job: Callable[[Facilities], Awaitable[T]],
    log: Path,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    in_flight: int | None = None,
    quiet: bool = False,
    again: str | None = None,
    stopped: Callable[[str], object] = lambda run: None,
) -> T:
    """Run a job to its result. Ctrl-C stops it, says how to go on (`again`, or resume) and exits with 1.

    `stopped` is first given the run, to print what it has so far. With `quiet`, only warnings are printed.
    """
    terminal = _Terminal()
    logger = logging.getLogger("refold")
    logger.handlers, logger.propagate = [_Notes()], False
    logger.setLevel(logging.INFO if terminal.bar.disable and not quiet else logging.WARNING)
    results: list[T] = []

    def how_to_go_on() -> str:
        return (
            f"Stopped. Go on with: {again or resume_command(log, terminal.run)}"
            if terminal.run
            else "Stopped."
        )

    async def watch_signals(scope: anyio.CancelScope, ready: anyio.Event) -> None:
        with anyio.open_signal_receiver(*_stop_signals()) as signals:
            ready.set()
            await anext(signals)
            note("Stopping once the calls in flight are recorded. Ctrl-C again gives them up.")
            scope.cancel()
            while await anext(signals) != signal.SIGINT:
                pass  # a closing terminal and `timeout` each send their signal twice
            terminal.stop()
            note(how_to_go_on())
            os._exit(1)  # as safe as a power cut: the log recovers, and workers die with us

    async def main() -> None:
        scope, ready = anyio.CancelScope(), anyio.Event()
        async with task_group() as group:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                group.start_soon(watch_signals, scope, ready)
                await ready.wait()
            with scope:
                results.append(await job(Facilities(workers, cluster, in_flight, progress=terminal)))
            group.cancel_scope.cancel()

    try:
        anyio.run(main)
    finally:
        terminal.stop()
    if not results:
        if terminal.run:
            stopped(terminal.run)
        note(how_to_go_on())
        raise KeyboardInterrupt
    return results[0]


def _stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def log_option(log: Path) -> str:
    """What a suggested command needs in order to find this log."""
    return "" if log == DEFAULT_LOG else f" --log {shlex.quote(str(log))}"


def resume_command(log: Path, run: str | None) -> str:
    return f"refold resume --run {run}{log_option(log)}"


def exit_status(outcome: Outcome, log: Path) -> int:
    """0 for a complete run. Otherwise say why it stopped and how to go on."""
    if outcome.complete:
        return 0
    note(f"refold: run {outcome.run} is not complete: {outcome.reason}")
    note(f"Go on with: {resume_command(log, outcome.run)}")
    return 2 if outcome.bad_setup else 1
