"""A best-first search for the fewest small edits that make one command compile.

Each edit is aimed at the first fault. One that gets Lean further is built on, and the others are given up.
The budgets are in trials and heartbeats, so that the result does not depend on the machine.
"""

import heapq
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from refold.runtime.provers.lean.settling import changed
from refold.runtime.repair.mending import arguments, language, names, uses
from refold.runtime.repair.mending.commands import Command, Fault, Span
from refold.runtime.repair.mending.mends import Knowledge, Mend
from refold.runtime.repair.mending.session import Session, SessionLost
from refold.runtime.repair.mending.steps import steps

TRIALS = 40  # and as many again for each fault that is passed
MAX_TRIALS = 300
TRIALS_FOR_A_WARNING = 10
PATIENT_TRIALS = 2  # the likeliest, which may take as long as the file allows
TRIAL_HEARTBEATS = 10_000  # a twentieth of Lean's default limit
HEARTBEATS = 100_000


@dataclass(frozen=True)
class Attempt:
    command: Command
    faults: tuple[Fault, ...]  # those that the search is to remove
    mends: tuple[Mend, ...] = ()
    outside: tuple[Mend, ...] = ()  # those of `mends` that change more than a proof
    cost: float = 0.0
    passed: int = 0  # faults

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(mend.words for mend in self.mends))

    @property
    def renames(self) -> dict[str, str]:
        return {old: new for mend in self.mends for old, new in mend.renames.items()}

    @property
    def guess(self) -> str:
        """What it changes outside proofs that nobody vouches for. Empty if nothing."""
        return "; ".join(sorted(mend.words for mend in self.outside if not mend.is_sure))


@dataclass(frozen=True)
class Search:
    session: Session
    known: Knowledge
    tried: Callable[[Attempt], None]
    only_proofs: bool = False
    warnings: Collection[str] = ()  # the messages of those that must go, as errors must
    refuted: Collection[str] = ()  # guesses that are not to be made again
    may_guess: bool = True

    async def mend(self, command: Command) -> Attempt:
        """The first attempt with no fault, or else the one that got furthest."""
        best = Attempt(command, self._faults(command))
        order, seen = count(), {command.text[command.start : command.end]}
        queue: list[tuple[float, int, Attempt, Fault, Mend]] = []
        self._expand(best, queue, order)
        each_trial = max(TRIAL_HEARTBEATS, 4 * command.heartbeats) if command.declared else 0
        trials, heartbeats = 0, HEARTBEATS + 20 * command.heartbeats
        most = MAX_TRIALS if command.errors else TRIALS_FOR_A_WARNING
        while queue and heartbeats > 0 and trials < min(TRIALS * (1 + best.passed), most):
            _, _, parent, fault, mend = heapq.heappop(queue)
            text = changed(parent.command.text, mend.changes)
            if (edited := text[command.start : len(text) - len(command.text) + command.end]) in seen:
                continue
            seen.add(edited)
            trials += 1
            heartbeats -= HEARTBEATS // 2  # what one costs that runs past a limit of time or memory
            with suppress(SessionLost):
                result = await self.session.attempt(text, command.index, each_trial)
                if each_trial and trials <= PATIENT_TRIALS and any(map(_is_time_out, result.errors)):
                    # The broken proof may have stopped early, and so says little of what the whole costs.
                    result = await self.session.attempt(text, command.index)
                    if not any(map(_is_time_out, result.errors)):
                        each_trial = max(each_trial, 2 * result.heartbeats)
                        heartbeats += 5 * result.heartbeats
                heartbeats += HEARTBEATS // 2 - result.heartbeats
                if child := self._judged(parent, fault, mend, result):
                    if not child.faults:
                        return child
                    best = min(best, child, key=lambda each: (-each.passed, each.cost))
                    self._expand(child, queue, order)
        return best

    def _faults(self, command: Command) -> tuple[Fault, ...]:
        return tuple(each for each in command.faults if each.kind == "error" or each.message in self.warnings)

    def _expand(
        self, attempt: Attempt, queue: list[tuple[float, int, Attempt, Fault, Mend]], order: Iterator[int]
    ) -> None:
        for fault, mend in self._mends(attempt) if attempt.faults else ():
            may_reach_out = not self.only_proofs and (mend.is_sure or self.may_guess)
            if may_reach_out or _is_in_proof(attempt.command, mend):
                heapq.heappush(queue, (attempt.cost + mend.cost, next(order), attempt, fault, mend))

    def _mends(self, attempt: Attempt) -> Iterator[tuple[Fault, Mend]]:
        command, known = attempt.command, self.known
        # A proof by `rfl` that fails is also reported at the theorem's name.
        first = min(
            attempt.faults, key=lambda fault: (fault.message.startswith("Not a definitional"), fault.reach)
        )
        extent = _extent(command, first)
        # Lean often complains of a whole step, or of a whole term, because of one name in it.
        for fault in sorted(attempt.faults, key=lambda fault: fault.span.start):
            if fault.span.start <= extent.end and (use := uses.unknown_use(command, fault, known)):
                found = [*names.renamings(command, fault, use, known), *steps(command, fault, is_name=True)]
                break
        else:
            fault = first
            found = [
                *language.options(command, fault),
                *names.alternatives(command, fault),
                *names.ambiguous(command, fault, known),
                *names.auto_bound(command, fault, known),
                *names.repurposed(command, fault, known),
                *arguments.inferred_instance(command, fault),
                *arguments.missing_instance(command, fault),
                *arguments.applications(command, fault, known),
                *arguments.lost_coercion(command, fault),
                *arguments.conversions(command, fault, known),
                *steps(command, fault, is_name=False),
            ]
        yield from ((fault, mend) for mend in (*language.respellings(command, fault), *found))
        for warning in command.faults:  # a deprecated name may have lost a use that its successor has
            is_near = warning not in attempt.faults and extent.meets(warning.span)
            if is_near and (use := uses.unknown_use(command, warning, known)):
                yield from ((fault, mend) for mend in names.renamings(command, warning, use, known))

    def _judged(self, parent: Attempt, fault: Fault, mend: Mend, result: Command) -> Attempt | None:
        """The attempt, if it is worth keeping."""
        faults, mends = self._faults(result), (*parent.mends, mend)
        outside = parent.outside if _is_in_proof(parent.command, mend) else (*parent.outside, mend)
        reach = min((each.reach for each in faults), default=result.next)
        has_passed = reach >= _moved(_extent(parent.command, fault).end, mend) or not faults
        has_fewer = len(faults) < len(parent.faults) and reach >= _moved(fault.span.start, mend)
        is_renamed = mend.is_sure or (bool(mend.renames) and uses.is_about_a_name(fault))
        cost = parent.cost + (mend.cost / 2 - 1.5 if has_passed else mend.cost - 0.6)
        child = Attempt(result, faults, mends, outside, cost, parent.passed + has_passed)
        self.tried(child)
        is_same_command = len(result.text) - result.next == len(parent.command.text) - parent.command.next
        is_useful = has_passed or has_fewer or is_renamed
        if any(each.is_of_syntax for each in faults) and not any(each.is_of_syntax for each in parent.faults):
            is_useful = False
        elif mend.is_blunt:
            is_useful = {each.message for each in faults} < {each.message for each in parent.faults}
        return child if is_useful and is_same_command and child.guess not in self.refuted else None


def _is_time_out(fault: Fault) -> bool:
    return "maximum number of heartbeats" in fault.message


def _is_in_proof(command: Command, mend: Mend) -> bool:
    def is_proof(start: int, end: int) -> bool:
        written = command.text[start:end]  # a step is dropped with the space and the `;` beside it
        return command.is_proof(
            Span(end - len(written.lstrip("; \r\n")), start + len(written.rstrip("; \r\n")))
        )

    return all(is_proof(change.start, change.end) for change in mend.changes)


def _extent(command: Command, fault: Fault) -> Span:
    """The rewrite or step that a fault is in, if that has no steps of its own, or else its own place."""
    for rule in command.of_kind("rwRule"):
        if rule.span.holds(fault.span) and command.is_simple(rule.span):
            return rule.span
    if found := command.step_at(Span(fault.reach, fault.reach)):
        step = found[0][found[1]]
        if command.is_simple(step):
            return step
    return Span(fault.reach, max(fault.span.end, fault.reach + 1))


def _moved(offset: int, mend: Mend) -> int:
    """Where an offset is once the mend is made."""
    before = [change for change in mend.changes if change.start < offset]
    return offset + sum(len(change.text) - (min(change.end, offset) - change.start) for change in before)
