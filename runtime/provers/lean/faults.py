"""Where a proof fails, in terms of its steps, and which moves its failure refutes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from refold.events.checks import Check, Diagnostic, Stage, Task
from refold.runtime.models.base import Attempt
from refold.runtime.provers.lean.blocks import (
    Block,
    Step,
    lifted,
    listed_items,
    read_blocks,
    step_at,
    steps_of,
)
from refold.runtime.provers.lean.goals import spelt
from refold.runtime.provers.lean.portfolios import is_portfolio, moves_of
from refold.runtime.verifiers.lean.text.extents import argument_at, term_around
from refold.runtime.verifiers.lean.text.outline import (
    CLAUSES,
    PROVABLE,
    THEOREMS,
    Command,
    outline,
    placeholders,
)
from refold.runtime.verifiers.lean.text.tokens import Lines, Token, with_depth, words

_CLAIMING = ("have", "obtain", "replace", "haveI")

Address = tuple[int, ...]
"""A step's place among the blocks of a proof. Putting a portfolio in a step's place does not change it."""


@dataclass(frozen=True)
class Fault:
    """An error or a placeholder. Portfolios that failed around it are seen through, to their fallbacks."""

    offset: int
    diagnostic: Diagnostic | None
    anchor: Step  # the step that fails, or the outermost portfolio around it
    passed: tuple[str, ...] = ()  # the steps of fallbacks that ran before it
    failing: str = ""  # empty when every step ran and goals are left
    rest: str = ""  # what follows in its block, with the space before it
    refuted: tuple[str, ...] = ()
    hole_end: int = 0  # for a placeholder, or a step that does not parse and so must go whole
    claim: str = ""  # what the failing term has to prove, where its step says so
    is_advised: bool = False  # `failing` has been given the names that Lean advises

    @property
    def address(self) -> Address:
        if self.claim:  # its term is in no block yet
            return (-1, self.offset)
        path = [self.anchor.index + len(self.passed)]
        block = self.anchor.block
        while step := block.parent:
            path += [step.blocks.index(block), step.index]
            block = step.block
        return tuple(path)


class Proof:
    """One declaration of a checked file."""

    def __init__(self, text: str, command: Command, check: Check) -> None:
        self.text = text
        self.command = command
        self.check = check
        self.blocks = read_blocks(text, command.tokens[command.body :])

    @property
    def source(self) -> str:
        return self.text[self.command.start : self.command.end]

    @property
    def holds(self) -> bool:
        return self.check.stage > Stage.SYNTAX and not (self.errors or self.holes or self.is_refused)

    @property
    def is_refused(self) -> bool:
        return self.check.verdict == "rejected" and not self.check.only_placeholders

    @cached_property
    def diagnostics(self) -> list[tuple[int, Diagnostic]]:
        lines = Lines(self.text)
        located = ((lines.offset(each.line, each.column), each) for each in self.check.diagnostics)
        return [
            (offset, each) for offset, each in located if self.command.start <= offset <= self.command.end
        ]

    @property
    def errors(self) -> list[tuple[int, Diagnostic]]:
        """Once the heartbeats are spent, every later step fails too, through no fault of its own."""
        errors = ((offset, each) for offset, each in self.diagnostics if each.severity == "error")
        stopped = self.out_of_heartbeats
        return [(offset, each) for offset, each in errors if stopped in (None, offset) or not _is_spent(each)]

    @cached_property
    def out_of_heartbeats(self) -> int | None:
        """Where they ran out. Lean also complains at the declaration's name, which says nothing of that."""
        spent = (offset for offset, each in self.diagnostics if _is_spent(each))
        named = self.command.tokens[min(self.command.keyword + 1, len(self.command.tokens) - 1)].start
        return min((offset for offset in spent if offset > named), default=None)

    @property
    def is_stopped_at_by(self) -> bool:
        """Whether Lean says no more of where the heartbeats ran out than that it was in this tactic block."""
        return any(
            each.opener.text == "by" and each.opener.start == self.out_of_heartbeats for each in self.blocks
        )

    def is_in_portfolio(self, offset: int) -> bool:
        return any(step.start <= offset < step.end and is_portfolio(step) for step in steps_of(self.blocks))

    @property
    def holes(self) -> list[int]:
        return [token.start for token in placeholders(self.command.tokens)]

    @cached_property
    def offered(self) -> list[str]:
        """The moves of all its portfolios, but those inside another's moves."""
        portfolios = (step for step in steps_of(self.blocks) if is_portfolio(step) and not _within_move(step))
        return [move for step in portfolios for move in moves_of(self.text, step.blocks[:-1])]

    @property
    def spoilers(self) -> Iterator[str]:
        """Words that stopped a portfolio early: they do not parse, or they lead into a loop."""
        for offset, error in self.errors:
            step = step_at(self.blocks, offset)
            if step is None or not _within_move(step):
                continue
            if self.check.stage == Stage.SYNTAX:
                names = (each for each in self.command.tokens if each.kind == "name" and each.start <= offset)
                yield max(names, key=lambda token: token.start).text
            elif "recursion depth" in error.message:
                written = self.text[step.start : step.end]
                yield from (written[item.start : item.end].lstrip("← ") for item in listed_items(written))

    @cached_property
    def faults(self) -> list[Fault]:
        if not self.blocks:
            return []
        with_goals = {offset: each for offset, each in self.diagnostics if each.goals}
        found = [fault for offset, error in self.errors for fault in self._faults_of(offset, error)]
        found += [self._hole(offset, with_goals.get(offset)) for offset in self.holes]
        return sorted(found, key=lambda fault: (fault.anchor.start, not fault.failing, fault.offset))

    def _faults_of(self, offset: int, error: Diagnostic) -> list[Fault]:
        step = step_at(self.blocks, offset)
        if self.check.stage != Stage.SYNTAX or (step and _within_move(step)):
            return [self._error(offset, error)]
        if step is None:
            return []
        # Lean stops at the first use of a tactic that it does not know.
        alike = [each for each in steps_of(self.blocks) if each.head == step.head]
        unparsed = alike if "unknown tactic" in error.message else [step]
        return [
            Fault(each.start, None, each, (), "sorry", self._rest(each), (), each.end) for each in unparsed
        ]

    def _error(self, offset: int, error: Diagnostic) -> Fault:
        tactics = (block for block in self.blocks if block.opener.end > offset and not block.is_term)
        if error.message.startswith("unsolved goals") and (block := next(tactics, None)):
            return self._left_open(block, error)
        return self._at(offset, error)

    def _hole(self, offset: int, diagnostic: Diagnostic | None) -> Fault:
        step = step_at(self.blocks, offset) or self.blocks[0].steps[0]
        return Fault(
            offset, diagnostic, step, (), self._lifted(step), self._rest(step), (), offset + len("sorry")
        )

    def _left_open(self, block: Block, error: Diagnostic) -> Fault:
        anchor = block.steps[-1]
        if not is_portfolio(anchor):
            return Fault(block.end, error, anchor, (self._lifted(anchor),))
        passed = tuple(self._lifted(step) for step in anchor.blocks[-1].steps if step.head != "skip")
        return Fault(block.end, error, anchor, passed, refuted=tuple(moves_of(self.text, anchor.blocks[:-1])))

    def _at(self, offset: int, diagnostic: Diagnostic | None) -> Fault:
        step = step_at(self.blocks, offset) or self.blocks[0].steps[0]
        if step.head == "by" and step.blocks:
            step = step.blocks[0].steps[0]
        may_hold_data = self.command.kind not in THEOREMS and step.head not in CLAUSES
        if step.block.is_term and (may_hold_data or step.head == "where"):
            step = self._term_around(offset) or step
        if not _within_move(step) and (justification := self._justification(step, offset, diagnostic)):
            return justification
        refuted: list[str] = []
        if move := _within_move(step):
            # An error that `first` cannot catch: the later moves never ran, nor did any if it does not parse.
            assert move.parent
            ran = move.parent.blocks[: move.parent.blocks.index(move) + 1]
            refuted = moves_of(self.text, ran[-1:] if self.check.stage == Stage.SYNTAX else ran)
            step, diagnostic = move.parent.blocks[-1].steps[0], None
        anchor, passed, rest = step, list[str](), self._rest(step)
        while anchor.block.is_alternative and (outer := anchor.block.parent) and outer.head == "first":
            passed[:0] = map(self._lifted, anchor.block.steps[: anchor.index])
            refuted += [] if move else moves_of(self.text, outer.blocks[:-1])
            anchor, rest = outer, rest + self._rest(outer)
        return Fault(offset, diagnostic, anchor, tuple(passed), self._lifted(step), rest, tuple(refuted))

    def _term_around(self, offset: int) -> Step | None:
        """A definition's data may not change, so the smallest term that fails is taken for the proof."""
        if not (term := term_around(self.command, offset)):
            return None
        if not self._is_lemma(term[0].text):
            term = argument_at(self.command, offset) or term
        return self._as_step(term)

    def _justification(self, step: Step, offset: int, diagnostic: Diagnostic | None) -> Fault | None:
        """In `have h : claim := term` or a line of `calc`, the term alone fails. What follows stays."""
        tokens = [each for each in self.command.tokens if step.start <= each.start < step.end]
        if "calc" not in words(tokens[:2]) and step.head not in _CLAIMING:
            return None
        outer = [(at, token) for at, token, depth in with_depth(tokens) if not depth]
        assigns = [at for at, token in outer if token.text == ":="]
        passed = [at for at in assigns if tokens[at].end <= offset]
        if not passed or passed[-1] + 1 == len(tokens) or tokens[passed[-1] + 1].text == "by":
            return None
        assign, end = passed[-1], len(tokens)
        if step.head in _CLAIMING:
            start = next((at + 1 for at, token in outer if token.text == ":"), end)
            if len(assigns) > 1 or start >= assign:
                return None
        else:
            lines = [at for at, token in outer if token.indent is not None and token.text == "_"]
            start = max((at for at in lines if at < assign), default=1)
            end = min((at for at in lines if at > assign), default=end)
        if offset >= tokens[end - 1].end:
            return None
        term = self._as_step(tokens[assign + 1 : end])
        return Fault(offset, diagnostic, term, (), self._lifted(term), claim=spelt(tokens[start:assign]))

    def _as_step(self, term: Sequence[Token]) -> Step:
        block = Block(self.blocks[0].opener, None, 0, 0, is_term=True)
        block.steps.append(Step(block, 0, term[0].text, term[0].start, term[-1].end))
        return block.steps[0]

    def _is_lemma(self, name: str) -> bool:
        """By the conventions of naming, or because the file states it."""
        stated = (each.name for each in outline(self.text) if each.kind in THEOREMS)
        return "_" in name or any(each.rpartition(".")[2] == name.rpartition(".")[2] for each in stated)

    def _lifted(self, step: Step) -> str:
        return lifted(self.text, step.start, step.end, 0 if step.block.is_term else step.block.margin)

    def _rest(self, step: Step) -> str:
        return lifted(self.text, step.end, step.block.end, step.block.margin)


def _is_spent(diagnostic: Diagnostic) -> bool:
    return "maximum number of heartbeats" in diagnostic.message


def _within_move(step: Step) -> Block | None:
    """The outermost alternative of a portfolio that holds this step, fallbacks aside."""
    found, block = None, step.block
    while outer := block.parent:
        if block is not outer.blocks[-1] and is_portfolio(outer):
            found = block
        block = outer.block
    return found


@lru_cache(maxsize=256)
def rewritten(task: Task, attempt: Attempt) -> Sequence[Proof]:
    """An attempt's required declarations, and the lemmas that it adds."""
    text = attempt.text(task)
    others = {each.name for each in outline(task.text)}.difference(task.required)
    commands = outline(text)
    return [
        Proof(text, each, attempt.check)
        for each in commands
        if each.kind in PROVABLE and each.name not in others
    ]


def unfinished(task: Task, attempt: Attempt) -> list[Proof]:
    return [proof for proof in rewritten(task, attempt) if proof.faults]


def refuted(proofs: Sequence[Proof], address: Address | None = None) -> set[str]:
    """The moves that failed, at one place or at any. A failure that has no place counts against all."""
    found = set()
    for proof in proofs:
        is_unplaced = any(offset < proof.command.body_start for offset, _ in proof.errors)
        if (
            is_unplaced
            or proof.check.stage in (Stage.UNCHECKED, Stage.CONTEXT)
            or (not proof.faults and proof.is_refused)
        ):
            found.update(proof.offered)
        if proof.is_stopped_at_by:  # some moves ran, and we are not told how many
            found.update(proof.offered[: -(-len(proof.offered) // 2)])
        found.update(*(fault.refuted for fault in proof.faults if address in (None, fault.address)))
    return found
