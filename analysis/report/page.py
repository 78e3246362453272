"""A report as one page. Its policy allows its own style and script, by digest, and no request at all."""

import gzip
import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from itertools import islice

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from refold.analysis.outlines.nodes import counted
from refold.analysis.report.content import Listing, Report, Row
from refold.analysis.report.drawing import inline_svg
from refold.analysis.status import Status
from refold.analysis.tables import cell_text
from refold.events.reader import Run

CHUNK = 32  # outlines compressed together; the page unpacks a chunk when one of them is opened

_COMMAND = re.compile(r"`([\w ,-]+)`")
_STATES = {
    "running": "This run is still going, and the page is a snapshot",
    "stopped": "This run stopped before its end",
    "killed": "This run was cut off before its end",
}


def page(report: Report, run: Run, status: Status) -> str:
    style, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8") for name in ("page.css", "page.js")
    )
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "prose": _prose}
    rows, chunks = _pack(report.listing)
    return environment.get_template("page.html.jinja").render(
        report=report,
        run=run,
        caveat=_caveat(status),
        about=_about(run, status),
        svgs={name: Markup(inline_svg(name, plot)) for name, plot in report.plots.items()},
        index=_packed({"facets": report.listing.facets, "chunk": CHUNK, "rows": rows}),
        chunks=chunks,
        style=Markup(style),
        script=Markup(script),
        digests={"style": _digest(style), "script": _digest(script)},
    )


def _about(run: Run, status: Status) -> str:
    started = run.started
    models = dict.fromkeys([arm.model for arm in status.arms] + [each.model for each in status.spend])
    toolchains = (version for name, version in started.toolchains.items() if "prompts" not in name)
    said = (
        f"{started.job.capitalize()} run {run.id}",
        started.name,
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
    if unfinished := status.planned - status.finished:
        left_out = counted(unfinished, f"unfinished {status.unit.removesuffix('s')}")
        said += f" Every figure but spend leaves out its {left_out}."
    return said


def _pack(listing: Listing) -> tuple[list[Row], list[str]]:
    rows, chunks, entries = [], [], iter(listing.entries)
    while batch := list(islice(entries, CHUNK)):
        rows += [row for row, _ in batch]
        chunks.append(_packed([outline for _, outline in batch]))
    return rows, chunks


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


def _prose(text: str) -> Markup:
    """With the commands and rules that conclusions put in backticks set as code."""
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(text))))
