"""A report as one page. Its policy allows its own style and script, by digest, and no request at all."""

import gzip
import re
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from itertools import chain, islice

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from refold.analysis.outlines.nodes import Node, counted
from refold.analysis.report.content import Report, Row
from refold.analysis.report.drawing import inline_svg
from refold.analysis.status import Status
from refold.analysis.tables import Table, cell_text
from refold.events.files import FILE_JOBS
from refold.events.reader import Run

CHUNK = 32  # outlines compressed together; the page unpacks a chunk when one of them is opened
HALF_WIDTH_CHARS = 60

_SCRIPTS = ("elements", "address", "code", "outline", "list", "grid", "rule", "start")
_KINDS = {"files": "File repair", "check": "Bulk check", "serve": "Server"}
_CODE = re.compile(r"`([^`\n]+)`")
_STATES = {
    "running": "This run is still going, and the page is a snapshot",
    "stopped": "This run stopped before its end",
    "killed": "This run was cut off before its end",
}


def page(report: Report, run: Run, status: Status) -> str:
    return "".join(page_parts(report, run, status))


def page_parts(report: Report, run: Run, status: Status) -> Iterator[str]:
    """A little at a time, so that a large page need not fit in memory."""
    style, script = _source("page.css"), "\n".join(_source(f"scripts/{name}.js") for name in _SCRIPTS)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "prose": _prose, "is_wide": _is_wide}
    entries = iter(report.listing.entries)
    first = list(islice(entries, 1))
    return environment.get_template("page.html.jinja").generate(
        report=report,
        sections=[section for section in report.sections if section.drawn or section.tables],
        left_out=[panel for each in report.sections for panel in each.panels if isinstance(panel.plot, str)],
        listed=bool(first),
        run=run,
        caveat=_caveat(status),
        about=_about(run, status),
        svgs={name: Markup(inline_svg(name, plot)) for name, plot in report.plots.items()},
        data=_data(report, run, chain(first, entries)),
        style=Markup(style),
        script=Markup(script),
        digests={"style": _digest(style), "script": _digest(script)},
    )


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _about(run: Run, status: Status) -> str:
    started = run.started
    models = dict.fromkeys([arm.model for arm in status.arms] + [each.model for each in status.spend])
    toolchains = (version for name, version in started.toolchains.items() if "prompts" not in name)
    said = (
        f"{_KINDS.get(started.job, started.job.capitalize())} run {run.id}",
        "" if started.name == started.job else started.name,
        status.state,
        ", ".join(models),
        *toolchains,
    )
    return " · ".join(filter(None, said))


def _caveat(status: Status) -> str:
    if status.state == "complete":
        return ""
    why = f": {status.reason.rstrip('.')}" if status.reason else ""
    said = f"{_STATES[status.state]}{why}."
    if status.job not in FILE_JOBS and (unfinished := status.planned - status.finished):
        left_out = counted(unfinished, f"unfinished {status.unit.removesuffix('s')}")
        said += f" Every figure but spend leaves out its {left_out}."
    return said


def _data(report: Report, run: Run, entries: Iterator[tuple[Row, Node]]) -> Iterator[tuple[str, str]]:
    """What the scripts unpack, by the id of its element."""
    listing, originals = report.listing, list(report.listing.originals)
    rows: list[msgspec.Raw] = []
    entries = chain(entries, originals)
    while batch := list(islice(entries, CHUNK)):
        yield f"chunk-{len(rows) // CHUNK}", _packed([outline for _, outline in batch])
        rows += (_encoded(row) for row, _ in batch)
    for number, recording in enumerate(report.recordings):
        yield f"pools-{number}", _packed(list(map(_encoded, recording.episodes)))
    yield "grid-lines", _packed(listing.grid)
    index = {
        "run": run.id,
        "facets": listing.facets,
        "fields": listing.fields,
        "typeset": listing.typeset,
        "chunk": CHUNK,
        "rows": rows,
        "listed": len(rows) - len(originals),
        "recordings": [(each.controller, each.rule, list(each.fields.items())) for each in report.recordings],
    }
    yield "index", _packed(index)


def _encoded(item: object) -> msgspec.Raw:
    """An item of a long list takes far less memory as JSON."""
    return msgspec.Raw(msgspec.json.encode(item))


def _packed(document: object) -> str:
    """Base64 has no character that could end the element that holds it."""
    return b64encode(gzip.compress(msgspec.json.encode(document), 6, mtime=0)).decode()


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()


def _cell(value: object) -> str:
    """Shares get the same number of digits, so that a column of them lines up."""
    if type(value) is int:
        return f"{value:,}"
    is_share = isinstance(value, float) and (value == 0 or 0.001 <= value <= 1)
    return f"{value:z.3f}" if is_share else cell_text(value)


def _is_wide(table: Table) -> bool:
    """Whether it needs the page's whole width."""
    lengths = (sum(len(_cell(value)) for value in row) for row in table.rows)
    return len(table.columns) > 5 or max(lengths, default=0) > HALF_WIDTH_CHARS


def _prose(text: str) -> Markup:
    """With what stands in backticks set as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))
