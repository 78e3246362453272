"""Writing a run's report, and its figures as files."""

from pathlib import Path

from refold.analysis.judging.regimes import Target
from refold.analysis.report.audits import Audited
from refold.analysis.report.checks import check_report
from refold.analysis.report.content import Report
from refold.analysis.report.drawing import Plot, render
from refold.analysis.report.judgments import judge_report
from refold.analysis.report.page import page_parts
from refold.analysis.report.repairs import repair_report
from refold.analysis.status import Status, status
from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run, open_reader
from refold.runtime.exports.files_report import files_report
from refold.runtime.files.outputs import Output


class Written(Record, frozen=True):
    run: str
    conclusion: str
    page: Path
    figures: list[Path]


def write_report(
    log: Path,
    out: Path,
    *,
    run: str | None = None,
    figures: Path | None = None,
    audited: Audited = Audited(),
    target: Target = Target(),
) -> Written:
    """Of the latest run by default. `audited` is for a run with pools, and `target` for a judge run."""
    with open_reader(log) as reader, Output(out, "a report").writing() as partial:
        found = reader.run(run)
        progress = status(reader, found.id)
        report = report_of(reader, found, progress, audited, target)
        with partial.open("wb") as file:
            file.writelines(part.encode() for part in page_parts(report, found, progress))
    files = _write_figures(report.plots, figures, found.id) if figures else []
    return Written(found.id, report.summary.headline, out, files)


def report_of(reader: Reader, run: Run, progress: Status, audited: Audited, target: Target) -> Report:
    match run.started.job:
        case "judge":
            return judge_report(reader, run, progress, target)
        case "check" | "serve":
            return check_report(reader, run)
        case "files" | "upgrade":
            return files_report(reader, run, progress)
        case "repair" | "fork" | "import":
            return repair_report(reader, run, progress, audited)


def _write_figures(plots: dict[str, Plot], folder: Path, run: str) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RefoldError(f"{folder}: cannot make a folder for the figures: {error.strerror}.") from None
    written = []
    for name, plot in plots.items():
        for form in ("svg", "pdf"):
            written.append(folder / f"{run}-{name}.{form}")
            with Output(written[-1], "a figure").writing() as partial:
                partial.write_bytes(render(name, plot, form))
    return written
