"""All that reads a log. Each call opens it afresh, and sees what has been recorded by then."""

from collections.abc import Callable, Iterator
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from refold.analysis import comparison, fork_outcomes, lookup, prediction, status
from refold.analysis.judging import certification
from refold.analysis.judging.certification import Certification
from refold.analysis.judging.decisions import SelectorName
from refold.analysis.judging.judgment import Judgment
from refold.analysis.judging.regimes import Target
from refold.analysis.status import Status, watch_status
from refold.arguments import LOG, Place
from refold.events.base import Event
from refold.events.errors import RefoldError
from refold.events.queries import confine, run_query, users_sql
from refold.events.reader import Reader, Recorded, open_reader
from refold.projections import funnel, replay
from refold.projections.judging import Refold
from refold.runtime.exports.training import Kind, export_rows
from refold.runtime.judge.certifying import Source, apply_certificate
from refold.runtime.judge.observations import read_observations
from refold.runtime.judge.storing import save_certificate

if TYPE_CHECKING:
    import pandas

    from refold.runtime.exports.report import Written

P = ParamSpec("P")
T = TypeVar("T")
E = TypeVar("E", bound=Event)


def _method(ask: Callable[Concatenate[Reader, P], T]) -> Callable[Concatenate["Log", P], T]:
    @wraps(ask)
    def method(log: "Log", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        with open_reader(log.path) as reader:
            return ask(reader, *arguments, **keywords)

    return method


class Log:
    """A log on disk, finished or still being written."""

    def __init__(self, path: Place = LOG) -> None:
        self.path = Path(path)

    runs = _method(Reader.runs)
    texts = _method(Reader.texts)
    status = _method(status.status)
    show = _method(lookup.find_tree)
    replay = _method(replay.replay)
    audit = _method(funnel.audit)
    compare = _method(comparison.compare)
    predict = _method(prediction.predict)
    forks = _method(fork_outcomes.fork_results)

    def watch(self, run: str | None = None) -> Iterator[Status]:
        """A run's status now and after each change, until it stops."""
        return watch_status(self.path, run)

    def sql(self, query: str, *, run: str | None = None) -> list[dict[str, Any]]:
        """The rows of one SELECT, over every run or one."""
        with open_reader(self.path) as reader:
            confine(reader, run)
            return run_query(reader, query).objects()

    def frame(self, query: str, *, run: str | None = None) -> "pandas.DataFrame":
        """As `sql`, in a pandas data frame."""
        if not find_spec("pandas"):
            raise RefoldError("data frames need pandas. Install it, or use Log.sql.")
        with open_reader(self.path) as reader:
            confine(reader, run)
            with users_sql(reader, query) as result:
                return result.df()

    def events(self, *kinds: type[E], run: str | None = None) -> Iterator[Recorded[E]]:
        """A run's typed events in order, for a fold of your own. The log is open until they are used up."""
        with open_reader(self.path) as reader:
            yield from reader.events(reader.run(run).id, *kinds)

    def certify(
        self,
        target: Target = Target(),
        *,
        run: str | None = None,
        refold: Refold = Refold(),
        seed: int = 0,
        reshuffles: int = 0,
        save: Place | None = None,
        selector: SelectorName = "covcal",
    ) -> Certification:
        """Certify a judge run. `save` stores the selector's certificate, and raises if there is none."""
        evidence = Source(self.path, run, refold).evidence()
        found = certification.certify(evidence, target, seed=seed, reshuffles=reshuffles)
        if save:
            save_certificate(found, Path(save), selector)
        return found

    def decide(self, certificate: Place, *, run: str | None = None, fallback: bool = False) -> Judgment:
        """Apply a stored certificate to a judge run."""
        return apply_certificate(Path(certificate), Source(self.path, run), fallback=fallback)

    def report(
        self,
        out: Place,
        *,
        run: str | None = None,
        figures: Place | None = None,
        score: str | None = None,
        controller: str | None = None,
        rule: str | None = None,
        target: Target = Target(),
    ) -> "Written":
        """Write a run as one HTML page, and its figures in the folder `figures`.

        `score`, `controller` and `rule` are as for `audit`, and `target` is for a judge run.
        """
        from refold.analysis.report.audits import Audited
        from refold.runtime.exports.report import write_report

        folder, audited = Path(figures) if figures else None, Audited(score, controller, rule)
        return write_report(self.path, Path(out), run=run, figures=folder, audited=audited, target=target)

    def export(self, kind: Kind, out: Place, *, run: str | None = None) -> int:
        """Write verified repairs or preference pairs as JSON Lines, and say how many."""
        return export_rows(self.path, kind, Path(out), run=run)


def certify_file(
    observations: Place, target: Target = Target(), *, seed: int = 0, reshuffles: int = 0
) -> Certification:
    """Certify observations that were made elsewhere."""
    return certification.certify(
        read_observations(Path(observations)), target, seed=seed, reshuffles=reshuffles
    )
