"""What Dafny printed, as findings. Whatever is not a plain success is a finding."""

import re
from dataclasses import dataclass, field
from typing import Literal

from refold.runtime.verifiers.dafny.tokens import Source

FILE = "candidate.dfy"
Kind = Literal["syntax", "resolution", "error", "limit", "warning"]

_PLACED = re.compile(r"(?P<file>[^(]*?(?:\(.*?)??)\((?P<line>\d+),(?P<column>-?\d+)\): (?P<text>.*)")
_LABEL = re.compile(r"(Error|Warning|Info|Related location|Related message)(?: \w+)?(?:: |$)")
_UNIT = re.compile(r"  \[(\d+) proof obligations?\]  (.*)")
_SUMMARY = re.compile(r"Dafny program verifier finished with (\d+) verified, (\d+) errors?(.*)")
_UNRESOLVED = re.compile(r"\d+ (parse|resolution/type) errors detected in ")
_LIMIT = re.compile(r"Verification (?:of .* )?(timed out|out of resource|out of memory|inconclusive)")
_FATAL = re.compile(r"(?:\*\*\* |Fatal |CLI: )?Error\b.*")


@dataclass
class Finding:
    kind: Kind
    offset: int | None  # None: not in the file that was checked
    message: str
    related: list[int] = field(default_factory=list)
    aside: bool = False  # its body was left out, so that the rest could be verified

    @property
    def stops(self) -> bool:
        """Whether it kept Dafny from verifying anything."""
        return self.kind in ("syntax", "resolution") and not self.aside


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    effort: int = 0  # proof obligations under 2.3, and verified batches under 4
    concluded: bool = False  # Dafny said that it had finished

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != "warning"]

    def classify(self, kind: Kind) -> None:
        """Give the errors of a run that stopped before verification their kind."""
        for finding in self.problems:
            finding.kind = kind
        self.concluded = bool(self.problems)


def read_report(output: str, source: Source, *, legacy: bool) -> Report:
    return _Reader(source, legacy).read(output)


class _Reader:
    def __init__(self, source: Source, legacy: bool) -> None:
        self._source = source
        self._encoding, self._width = ("utf-8", 1) if legacy else ("utf-16-le", 2)  # what columns count
        self._report = Report()
        self._last: Finding | None = None
        self._silent: Finding | None = None  # a member that did not verify, until Dafny says why

    def read(self, output: str) -> Report:
        for line in output.splitlines():
            self._line(line)
        return self._report

    def _line(self, line: str) -> None:
        report = self._report
        if line.startswith("Verifying ") and line.endswith(" ..."):
            self._silent = Finding("limit", None, "the solver gave up on a member")
            report.findings.append(self._silent)
        elif unit := _UNIT.match(line):
            report.effort += int(unit.group(1))
            if unit.group(2) == "verified":
                self._explain()
        elif summary := _SUMMARY.match(line):
            self._summary(int(summary.group(1)), int(summary.group(2)), summary.group(3).strip(", "))
        elif unresolved := _UNRESOLVED.match(line):
            report.classify("syntax" if unresolved.group(1) == "parse" else "resolution")
        elif "): " in line and (placed := _PLACED.match(line)):
            self._placed(placed)
        elif _FATAL.match(line):
            report.findings.append(Finding("error", None, line))

    def _explain(self) -> None:
        if self._silent and self._report.findings[-1] is self._silent:
            self._report.findings.pop()
        self._silent = None

    def _summary(self, verified: int, errors: int, others: str) -> None:
        report = self._report
        report.concluded = True
        report.effort = report.effort or verified + errors
        kinds = [problem.kind for problem in report.problems]
        unfinished = sum(map(int, re.findall(r"\d+", others)))
        if (others and kinds.count("limit") < max(unfinished, 1)) or "exception" in others:
            report.findings.append(Finding("limit", None, f"Dafny reports {others}"))
        if errors and "error" not in kinds:
            report.findings.append(Finding("error", None, f"Dafny reports {errors} errors"))

    def _placed(self, placed: re.Match[str]) -> None:
        # `FILE[Module]` is text that a module inherits: not the fault of the member in which it stands.
        file = re.split(r"[/\\]", placed["file"])[-1].strip()
        offset = self._offset(int(placed["line"]), int(placed["column"])) if file == FILE else None
        labelled = _LABEL.match(placed["text"])
        label, text = (
            (labelled.group(1), placed["text"][labelled.end() :]) if labelled else ("", placed["text"])
        )
        if label.startswith("Related"):
            if self._last and offset is not None:
                self._last.related.append(offset)
        elif label == "Info" or text.startswith(("Timed out on", "Out of resource on", "Out of memory on")):
            self._last = None
        else:
            limit = _LIMIT.match(text)
            kind: Kind = "limit" if limit else "warning" if label == "Warning" else "error"
            if kind != "warning":
                self._explain()
            message = f"verification: {limit.group(1)}" if limit else text.rstrip(". ")
            where = "" if offset is not None else f"{file}:{placed['line']}: "
            self._last = Finding(kind, offset, where + message)
            self._report.findings.append(self._last)

    def _offset(self, line: int, column: int) -> int:
        start, end = self._source.offset(line, 0), self._source.offset(line + 1, 0)
        before = self._source.text[start:end].encode(self._encoding, "replace")[
            : max(column, 0) * self._width
        ]
        return start + len(before.decode(self._encoding, "ignore"))
