"""The Dafny rows of the vericoding benchmark, put together as its files are."""

import re

from refold.events.checks import Task
from refold.runtime.files.rows import Row

_SECTIONS = ("preamble", "helpers", "spec", "code")


def vericoding_task(row: Row) -> Task:
    """A row that has been filled in stands for its specification alone, so no solution is ever read."""
    if (language := row.text("language").strip().lower() or "dafny") != "dafny":
        raise row.error(f"refold reads the vericoding benchmark's Dafny rows, and this one is {language}.")
    name = row.label("id") or row.default_id
    is_stub = re.search(r"\bassume\b", row.text("vc_code"))
    text = vericoding_file(row) if is_stub else vericoding_file(row, without=("helpers", "code"))
    return Task(id=name, family=name, language="dafny", text=text)


def vericoding_file(row: Row, without: tuple[str, ...] = ()) -> str:
    lines = [f"// {line}".rstrip() for line in row.text("vc_description").splitlines()]
    for section in _SECTIONS:
        text = "" if section in without else row.text(f"vc_{section}")
        lines += filter(None, (f"// <vc-{section}>", text, f"// </vc-{section}>"))
    return "\n".join([*lines, row.text("vc_postamble")]).rstrip() + "\n"
