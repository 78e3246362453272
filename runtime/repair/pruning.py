"""Making a verified repair small. Every simplification is checked, and kept only if it verifies."""

from collections.abc import Awaitable, Callable, Iterator
from difflib import SequenceMatcher, get_close_matches
from itertools import accumulate
from typing import NamedTuple

from refold.events.base import Record
from refold.events.checks import Check, Task
from refold.runtime.provers.lean.settling import changed
from refold.runtime.repair.diffs import lines_of
from refold.runtime.verifiers.edits import smallest_edit


class Version(Record, frozen=True):
    text: str
    check: Check


class Change(NamedTuple):
    start: int
    end: int
    text: str = ""


Checking = Callable[[str], Awaitable[Check]]
Simplifier = Callable[[Task, Version], Iterator[list[Change]]]
"""Ways to simplify a version, each some changes to make together. Each must bring it nearer an end."""


async def simplify(task: Task, version: Version, ways: Simplifier, check: Checking, checks: int) -> Version:
    """Take each way that verifies, until none is left or the checks are used up."""
    failed: set[tuple[tuple[str, str, str], ...]] = set()
    remaining = ways(task, version)
    while checks and (changes := next(remaining, None)) is not None:
        text, gist = changed(version.text, changes), tuple(_gist(version.text, each) for each in changes)
        if text in (version.text, task.text) or gist in failed:
            continue
        checks -= 1
        result = await check(text)
        if result.verdict == "solved":
            version = Version(text, result)
            remaining = ways(task, version)
        else:
            failed.add(gist)
    return version


def _gist(text: str, change: Change) -> tuple[str, str, str]:
    """What tells a change from others, wherever earlier simplifications have moved it."""
    line = text.rfind("\n", 0, change.start) + 1
    return text[line : change.start], text[change.start : change.end], change.text


def old_lines(task: Task, version: Version) -> Iterator[list[Change]]:
    """Put back the task's lines: those that changed only in spacing, then stretches, then single lines."""
    before, now, starts = _changed_lines(task.text, version.text)

    def restored(old: int, new: int) -> Change:
        return Change(starts[new], starts[new + 1], before[old])

    for bare in (str.strip, str.rstrip):
        same = SequenceMatcher(None, [*map(bare, before)], [*map(bare, now)], autojunk=False)
        pairs = [(a + k, b + k) for a, b, size in same.get_matching_blocks() for k in range(size)]
        yield [restored(old, new) for old, new in pairs if before[old] != now[new]]
    for change, a, b, c, d in SequenceMatcher(None, before, now, autojunk=False).get_opcodes():
        if change in ("replace", "delete"):
            yield [Change(starts[c], starts[d], "".join(before[a:b]))]
        for old in range(a, b) if change == "replace" and (b - a, d - c) != (1, 1) else ():
            for alike in get_close_matches(before[old], now[c:d], n=1, cutoff=0.75):
                yield [restored(old, now.index(alike, c))]


def added_lines(task: Task, version: Version) -> Iterator[list[Change]]:
    """Drop a statement or declaration that was added, last first. It ends where its braces balance."""
    before, now, starts = _changed_lines(task.text, version.text)
    for change, _, _, first, last in SequenceMatcher(None, before, now, autojunk=False).get_opcodes()[::-1]:
        if change not in ("insert", "replace"):
            continue
        if last - first > 1:
            yield [Change(starts[first], starts[last])]
        for line in reversed(range(first, last)):
            depths = accumulate(each.count("{") - each.count("}") for each in now[line:last])
            span = next((count for count, depth in enumerate(depths, 1) if depth <= 0), 0)
            if span and not now[line].lstrip().startswith("}"):
                yield [Change(starts[line], starts[line + span])]


def _changed_lines(old: str, new: str) -> tuple[list[str], list[str], list[int]]:
    """The lines from the first difference to the last, old and new, and where the new ones start."""
    start, end, replacement = smallest_edit(old, new)
    first = old.rfind("\n", 0, start) + 1
    tail = (old.find("\n", end) + 1 or len(old)) - end
    now = lines_of(new[first : start + len(replacement) + tail])
    return lines_of(old[first : end + tail]), now, list(accumulate(map(len, now), initial=first))
