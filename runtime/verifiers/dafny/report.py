"""What a run of Dafny reports, and reading it from the command's output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from refold.runtime.verifiers.dafny.tokens import Source

Kind = Literal["syntax", "resolution", "error", "limit", "warning"]

# Dafny 4 indents the later lines of a message, so a string in a program cannot start a line.
_PLACED = re.compile(r"(?P<file>(?:[^(\s].*?)??)\((?P<line>\d+),(?P<column>-?\d+)\): (?P<text>.*)")
_LABEL = re.compile(r"(Error|Warning|Info|Related location|Related message)(?: \w+)?(?:: |$)")
_SUMMARY = re.compile(r"Dafny program verifier finished with \d+ verified, (\d+) errors?(.*)")
_UNRESOLVED = re.compile(r"\d+ (parse|resolution/type) errors detected in ")
_LIMIT = re.compile(r"Verification (?:of .* )?(timed out|out of resource|out of memory|inconclusive)")
_FATAL = re.compile(r"(?:\*\*\* |Fatal |CLI: )?Error\b.*")


@dataclass(frozen=True)
class Finding:
    kind: Kind
    offset: int | None  # None: not in the file that was checked
    message: str
    related: tuple[int, ...] = ()
    file: str = ""  # where it is, if in another file
    member: str = ""  # whose it is, by full name; the log may name one that the file does not have
    aside: bool = False  # its body was left out, so that the rest could be verified

    @property
    def stops(self) -> bool:
        """Whether it kept Dafny from verifying anything."""
        return self.kind in ("syntax", "resolution") and not self.aside


@dataclass(frozen=True)
class Outcome:
    """An entry of Dafny's log."""

    member: str
    part: str  # "correctness", "well-formedness" or "override check"
    result: Literal["correct", "errors", "limit"]
    resources: int = 0  # Z3's count, which Dafny 2.3 does not report


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...] = ()
    outcomes: tuple[Outcome, ...] | None = None  # None: there is no log
    printed: str | None = None
    effort: int = 0
    fault: str = ""  # why Dafny gave no result, through no fault of any member
    provisional: bool = False  # a server's: it may fail a candidate, and cannot pass one

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != "warning"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "warning"]

    @property
    def stopped(self) -> bool:
        """Whether Dafny verified nothing."""
        return bool(self.fault) or any(finding.stops for finding in self.findings)


def finding(label: str, offset: int | None, text: str) -> Finding:
    if limit := _LIMIT.match(text):
        return Finding("limit", offset, f"verification: {limit.group(1)}")
    return Finding("warning" if label == "Warning" else "error", offset, text.rstrip(". "))


def classified(findings: list[Finding], kind: Kind) -> list[Finding]:
    """The findings of a run that stopped before verification, with the kind of its errors."""
    return [each if each.kind in ("warning", "syntax") else replace(each, kind=kind) for each in findings]


class Places:
    """From Dafny's lines and columns to offsets. `encoding` says what its columns count."""

    def __init__(self, source: Source, encoding: Literal["utf-8", "utf-16-le"]) -> None:
        self._source = source
        self._encoding = encoding

    def offset(self, line: int, column: int) -> int:
        start, end = self._source.offset(line, 0), self._source.offset(line + 1, 0)
        units = max(column, 0) * len("a".encode(self._encoding))
        before = self._source.text[start:end].encode(self._encoding, "replace")[:units]
        return start + len(before.decode(self._encoding, "ignore"))


def read_findings(output: str, name: str, places: Places) -> list[Finding]:
    """`name` is what Dafny calls the file that was checked."""
    found: list[Finding] = []
    can_relate = False
    for line in output.replace("\r", "").split("\n"):
        if unresolved := _UNRESOLVED.match(line):
            found = classified(found, "syntax" if unresolved.group(1) == "parse" else "resolution")
        elif summary := _SUMMARY.match(line):
            found += _unexplained(found, int(summary.group(1)), summary.group(2).strip(", "))
        elif "): " in line and (placed := _PLACED.match(line)):
            file = re.sub(r"\[[\w.'?]+\]$", "", placed["file"])  # as in `FILE[Module]`, for inherited text
            offset = places.offset(int(placed["line"]), int(placed["column"])) if file == name else None
            labelled = _LABEL.match(placed["text"])
            label, text = (
                labelled.group(1) if labelled else "",
                placed["text"][labelled.end() if labelled else 0 :],
            )
            if label.startswith("Related"):
                if can_relate and offset is not None:
                    found[-1] = replace(found[-1], related=(*found[-1].related, offset))
            elif can_relate := label != "Info" and not re.match("(Timed out|Out of \\w+) on", text):
                new = finding(label, offset, text)
                elsewhere = replace(new, file=file, message=f"{file}:{placed['line']}: {new.message}")
                found.append(elsewhere if offset is None else new)
        elif _FATAL.match(line):
            found.append(Finding("error", None, line))
    return found


def is_summed_up(output: str) -> bool:
    return any(map(_SUMMARY.match, output.split("\n")))


def _unexplained(found: list[Finding], errors: int, others: str) -> Iterator[Finding]:
    kinds = {each.kind for each in found}
    if (others and "limit" not in kinds) or "exception" in others:
        yield Finding("limit", None, f"Dafny reports {others}")
    if errors and "error" not in kinds:
        yield Finding("error", None, f"Dafny reports {errors} errors")
