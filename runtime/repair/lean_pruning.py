"""From a Lean proof that a search found to one that a person would write. The task's own steps stay."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from refold.events.checks import Task
from refold.runtime.provers.lean.blocks import WRAPPERS, Block, Step, lifted, listed_items, steps_of
from refold.runtime.provers.lean.effort import is_capped, uncapping
from refold.runtime.provers.lean.portfolios import choice, is_portfolio
from refold.runtime.provers.lean.settling import changed, marked, settled
from refold.runtime.repair.lean_layout import Layout, alternatives
from refold.runtime.repair.pruning import Change, Checking, Version, simplify
from refold.runtime.verifiers.lean.text.outline import SCOPING, Command
from refold.runtime.verifiers.lean.text.tokens import Lines, tokenize, words

CHECKS = 120
MAX_ALTERNATIVES = 4
LINE_WIDTH = 100
_BULLETS = ("·", ".")
_SUGGESTION = re.compile(r"Try th(?:is|ese):\s*(?:\[apply\] )?")
_SEARCH_LIMIT = re.compile(
    r" \((?:(?:maxSteps|maxDepth|transparency|exfalso|symm) := [\w.]+"
    r"|config := \{ (?:maxSteps|transparency) := [^}]*\})\)"
)
_OPTIONAL = re.compile(rf"{_SEARCH_LIMIT.pattern}| \+contextual| generalizing(?: (?!with\b)\w\S*)+")
_SIMPA = re.compile(r"(?s)simpa\b(.*?)\s+using\s.*")
_COMMENT = re.compile(r" *--[^\r\n]*")


async def prune_lean(task: Task, version: Version, check: Checking) -> Version:
    version = await _without_dead_alternatives(Layout(task, version), check) or version
    return await simplify(task, version, _ways, check, CHECKS)


async def _without_dead_alternatives(layout: Layout, check: Checking) -> Version | None:
    """And without the prover's cap on heartbeats."""
    text, choices = layout.text, [step for step in layout.new_steps if len(alternatives(step)) > 1]
    changes = uncapping(
        text, [*layout.added, *(new for old, new in layout.mended if not is_capped(layout.old, old))]
    )
    if choices:
        changes += settled(text, choices, await check(marked(text, choices)))
    if not changes:
        return None
    text = changed(text, [Change(start, end, layout.written(new, 0)) for start, end, new in changes])
    result = await check(text)
    return Version(text, result) if result.verdict == "solved" else None


def _ways(task: Task, version: Version) -> Iterator[list[Change]]:
    layout = Layout(task, version)
    yield list(_suggestions(layout))
    yield list(_scaffolding(layout))
    yield list(_statements_returned(layout))
    yield list(_additions_dropped(layout))
    yield from _scopes_dropped(layout)
    yield from ([change] for change in _single_changes(layout))


def _single_changes(layout: Layout) -> Iterator[Change]:
    yield from _suggestions(layout)
    yield from _additions_dropped(layout)
    for simpler in (_fewer_alternatives, _unwrapped, _dropped, _shortened, _as_term):
        for step in layout.new_steps:
            if not step.block.is_term:
                yield from simpler(layout, step)
    for block in dict.fromkeys(step.block for step in layout.new_steps):
        if block.opener.text in ("by", "=>", "all_goals", "focus"):
            yield from _laid_out(layout, block)
    yield from _comments_returned(layout)


def _suggestions(layout: Layout) -> Iterator[Change]:
    """What `exact?` and its kin found, in their place."""
    lines = Lines(layout.text)
    found: dict[int, dict[str, None]] = {}
    for each in layout.check.diagnostics:
        if suggestion := _SUGGESTION.match(each.message):
            code = lifted(each.message, suggestion.end(), len(each.message), margin=2)
            first = re.split(r"\n\s*(?:\[apply\]|-- Remaining)", code)[0].rstrip()
            found.setdefault(lines.offset(each.line, each.column), {})[first] = None
    for step in steps_of(layout.blocks):
        if step.start in found and step.head.endswith("?"):
            end = len(layout.text[: step.blocks[-1].opener.start].rstrip()) if _is_chain(step) else None
            yield layout.put(step, choice(list(found[step.start])), end)


def _scaffolding(layout: Layout) -> Iterator[Change]:
    """What only a portfolio needs."""
    for step in layout.new_steps:
        if step.head == "done" and step.index:
            yield layout.drop(step)
        yield from (
            Change(*each.span()) for each in _SEARCH_LIMIT.finditer(layout.text, step.start, step.end)
        )


def _additions_dropped(layout: Layout) -> Iterator[Change]:
    """Each added command, the last first, and each `open ... in` or `set_option ... in` before a command."""
    for command in reversed(layout.added):
        if command.kind not in SCOPING:
            yield layout.remove(command)
    had = {
        layout.old[prefix.start : prefix.end].strip()
        for each, _ in layout.mended
        for prefix in _prefixes(each)
    }
    for command in (*layout.added, *(each for _, each in layout.mended)):
        yield from (
            each for each in _prefixes(command) if layout.text[each.start : each.end].strip() not in had
        )


def _prefixes(command: Command) -> Iterator[Change]:
    tokens = command.tokens
    starts = [0, *(at + 1 for at, token in enumerate(tokens[: command.modifiers]) if token.text == "in")]
    return (Change(tokens[first].start, tokens[after].start) for first, after in pairwise(starts))


def _scopes_dropped(layout: Layout) -> Iterator[list[Change]]:
    """An added `section`, `namespace` or `mutual` goes with its `end`, and what is between may go too."""
    opened: list[int] = []
    for at, command in enumerate(layout.added):
        if command.kind == "end" and opened:
            inside = layout.added[opened.pop() : at + 1]
            yield list(map(layout.remove, inside))
            yield [layout.remove(inside[0]), layout.remove(command)]
        elif command.kind in SCOPING:
            opened.append(at)


def _statements_returned(layout: Layout) -> Iterator[Change]:
    """A statement goes back to the task's words, and the proof follows where a binder had another name."""
    for original, command in layout.mended:
        if command.statement != original.statement:
            first, own = command.tokens[command.keyword], original.tokens[original.keyword]
            yield Change(first.start, command.statement_end, layout.old[own.start : original.statement_end])
            ours, theirs = (
                [each for each in said if each[0].isidentifier()]
                for said in (original.statement, command.statement)
            )
            stretches = SequenceMatcher(None, theirs, ours, autojunk=False).get_opcodes()
            renamed = {
                old: new
                for _, a, b, c, d in stretches
                if b - a == d - c
                for old, new in zip(theirs[a:b], ours[c:d], strict=True)
            }
            for token in command.tokens[command.body :]:
                if (name := token.text.partition(".")[0]) in renamed:
                    yield Change(token.start, token.start + len(name), renamed[name])


def blemish(task: Task, version: Version) -> str:
    """Why a pruned proof is not fit to be written. Empty if it is."""
    layout = Layout(task, version)
    if any(command.statement != original.statement for original, command in layout.mended):
        return "the proof that was found holds only under another wording of the statement"
    if any(is_portfolio(step) or len(alternatives(step)) > MAX_ALTERNATIVES for step in layout.new_steps):
        return "the proof that was found is a search over many alternatives, and could not be made short"
    return ""


def _fewer_alternatives(layout: Layout, step: Step) -> Iterator[Change]:
    kept = [layout.lifted(each) for each in alternatives(step)]
    yield from (layout.put(step, each) for each in kept)
    if len(kept) > 2:
        yield from (layout.put(step, choice(kept[:at] + kept[at + 1 :])) for at in range(len(kept)))


def _unwrapped(layout: Layout, step: Step) -> Iterator[Change]:
    """Without either side of its `<;>`, or its parentheses or `try`. A bullet stays beside another."""
    if _is_chain(step):
        yield Change(len(layout.text[: step.blocks[-1].opener.start].rstrip()), step.end)
        yield layout.put(step, layout.lifted(step.blocks[-1]))
    bullets = sum(each.head in _BULLETS for each in step.block.steps)
    if step.head in WRAPPERS - {"{"} and step.blocks and (step.head not in _BULLETS or bullets == 1):
        inner = step.blocks[0]
        end = layout.text.find(")", inner.end) + 1 if step.head == "(" else inner.end
        yield layout.put(step, layout.lifted(inner), end)


def _is_chain(step: Step) -> bool:
    return bool(step.blocks) and step.blocks[-1].opener.text == "<;>"


def _dropped(layout: Layout, step: Step) -> Iterator[Change]:
    if len(step.block.steps) > 1:
        yield layout.drop(step)


def _shortened(layout: Layout, step: Step) -> Iterator[Change]:
    """Without an option, a term to use, or an item of its list that the task did not have."""
    own = layout.text[step.start : step.blocks[0].opener.start if step.blocks else step.end]
    if simpa := _SIMPA.fullmatch(own):  # if `simp` closes the goal, Lean never reads the term
        yield Change(step.start, step.end, f"simp{simpa[1]}")
    for option in _OPTIONAL.finditer(own):
        yield Change(step.start + option.start(), step.start + option.end())
    for item in listed_items(own):
        if not layout.old_words.issuperset(words(tokenize(own[item.start : item.end]))):
            yield Change(step.start + item.cut_start, step.start + item.cut_end)


def _as_term(layout: Layout, step: Step) -> Iterator[Change]:
    """Where the task had no `by`: `by exact t` as `t`, and `(by t)` without its parentheses."""
    block, text = step.block, layout.text
    if block.opener.text != "by" or step.index or layout.line_up_to(block.opener.end) in layout.old:
        return
    start = block.opener.start
    if text[start - 1] == "(" and text.startswith(")", block.end):
        yield Change(start - 1, block.end + 1, text[start : block.end])
    if len(block.steps) == 1 and step.head == "exact":
        yield Change(start, block.end, text[step.start + len("exact") : step.end].lstrip())


def _laid_out(layout: Layout, block: Block) -> Iterator[Change]:
    """One short step stays on the line that opens it, unless the task had it below. More go below."""
    opened = block.opener.end
    gap, proof, line = layout.text[opened : block.start], layout.lifted(block), layout.line_up_to(opened)
    margin = len(line) - len(line.lstrip(" ·")) + 2
    is_below = "\n" in gap and gap.isspace()
    hangs = is_below and block.margin > max(margin, len(line) - len("by"))  # as a portfolio in a term does
    if "\n" not in proof and (hangs or len(line) + len(proof) < LINE_WIDTH):
        was_below = re.search(re.escape(line) + r"[ \r]*\n", layout.old)
        if is_below and not was_below:
            yield Change(opened, block.start, " ")
    elif (gap == " " or hangs) and not block.is_term:
        yield Change(opened, block.end, layout.written("\n" + proof, margin))


def _comments_returned(layout: Layout) -> Iterator[Change]:
    """A comment at the end of a proof goes back to its step when others were added after that."""
    for original, command in layout.mended:
        comment = _COMMENT.match(layout.text, command.end)
        last_line = layout.old[layout.old.rfind("\n", 0, original.end) + 1 : original.end]
        kept = re.compile(re.escape(last_line) + r"(?=\r?\n)").search(layout.text, command.start, command.end)
        if comment and kept:
            yield Change(kept.end(), comment.end(), comment[0] + layout.text[kept.end() : command.end])
