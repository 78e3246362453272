"""An episode as a tree: the task, its rounds, and in each the siblings with what ranked them."""

from collections.abc import Callable, Iterator
from typing import Literal

from refold.events.base import Record
from refold.events.checks import Check
from refold.events.repair import Call, Candidate, EpisodeStarted, Miss, Origin, RoundCommitted, Strategy
from refold.projections.changes import Splice, difference, paragraph
from refold.projections.rules import Rule
from refold.projections.transcript import Transcript

Outcome = Literal["solved", "unsolved", "interrupted", "open"]
Override = Literal["fork", "value", "unknown"]


class Sibling(Record, frozen=True):
    """One call. An import has only its fields, and a call that gave no candidate has none."""

    j: int
    committed: bool
    fields: dict[str, float]
    key: list[float]  # the fields as the rule signs and orders them; the greatest wins
    strategy: Strategy | None = None
    parent: int | None = None  # the call whose candidate it started from; None: the task's file
    miss: Miss | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    reply: str | None = None
    diff: str | None = None  # from its parent
    check: Check | None = None


class Round(Record, frozen=True):
    round: int
    winner: int | None
    adopted: bool
    decided_by: str | None  # None: there was no choice to make, or the rule did not make it
    override: Override | None  # what committed a candidate that the rule does not rank first
    siblings: list[Sibling]


class Root(Record, frozen=True):
    language: str
    path: str | None
    required: tuple[str, ...]
    first_line: int
    excerpt: str  # around its first error
    check: Check


class EpisodeTree(Record, frozen=True):
    run: str
    episode: str
    task: str
    family: str
    model: str
    seed: int
    controller: str
    origin: Origin | None
    rule: str | None
    rule_assumed: bool  # an import does not say which rule made it
    outcome: Outcome
    interruption: str | None
    calls: int | None
    root: Root | None  # None in an import
    rounds: list[Round]


def episode_trees(transcript: Transcript, shorten: Callable[[str], str] = str) -> Iterator[EpisodeTree]:
    """Replies and diffs are shortened as they are read, so that all need not fit in memory."""
    grower = _Grower(transcript, shorten)
    return (grower.tree(name, started) for name, started in transcript.starts.items())


class _Grower:
    def __init__(self, transcript: Transcript, shorten: Callable[[str], str]) -> None:
        self._transcript = transcript
        self._shorten = shorten
        reader, replies = transcript.reader, transcript.replies
        texts = reader.each_text([reply.reply for reply in replies.values()])
        self._replies = dict(zip(replies, map(shorten, texts), strict=True))
        self._edits = reader.texts({event.edit.text for event in transcript.checks.values()})
        self._roots: dict[str, Root] = {}  # this and the next: coupled arms share them
        self._diffs: dict[tuple[str | None, str], str] = {}

    def tree(self, name: str, started: EpisodeStarted) -> EpisodeTree:
        transcript, roster = self._transcript, self._transcript.roster
        rule, events = roster.rule_of(started.controller), transcript.rounds[name]
        end, interruption = roster.ends.get(name), roster.interruptions.get(name)
        outcome: Outcome = "open" if interruption is None else "interrupted"
        if end:
            outcome = "solved" if end.solved else "unsolved"
        return EpisodeTree(
            run=transcript.run.id,
            episode=name,
            task=started.task,
            family=started.family,
            model=started.model,
            seed=started.seed,
            controller=started.controller,
            origin=started.origin,
            rule=str(rule) if rule else None,
            rule_assumed=rule is not None and transcript.run.started.job == "import",
            outcome=outcome,
            interruption=interruption,
            calls=end.calls if end else sum(len(event.calls) for event in events),
            root=self._root(started.task),
            rounds=list(self._rounds(started, rule, events)) if rule else [],
        )

    def _rounds(self, started: EpisodeStarted, rule: Rule, events: list[RoundCommitted]) -> Iterator[Round]:
        adopted_at: dict[str | None, int] = {}
        for event in events:
            members = {member.j: member for member in event.pool}
            calls = {call.j: call for call in event.calls}
            siblings = [
                self._sibling(j, j == event.winner, rule, members.get(j), calls.get(j), adopted_at)
                for j in sorted(calls or members)
            ]
            override = self._override(started, rule, event)
            decided_by = None if override else rule.deciding_field(event.pool)
            yield Round(event.round, event.winner, event.adopted, decided_by, override, siblings)
            if event.adopted and event.winner is not None:
                adopted_at[members[event.winner].candidate] = event.winner

    def _sibling(
        self,
        j: int,
        committed: bool,
        rule: Rule,
        member: Candidate | None,
        call: Call | None,
        adopted_at: dict[str | None, int],
    ) -> Sibling:
        fields = member.fields if member else {}
        key = [each + 0.0 for each in rule.key(member)] if member else []  # adding turns -0.0 into 0.0
        if call is None:
            return Sibling(j, committed, fields, key)
        return Sibling(
            j,
            committed,
            fields,
            key,
            strategy=call.strategy,
            parent=adopted_at.get(call.parent),
            miss=call.miss,
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            reply=self._replies.get(call.request),
            diff=self._diff(call.parent, member.candidate) if member else None,
            check=self._transcript.checks[member.candidate].check if member else None,
        )

    def _override(self, started: EpisodeStarted, rule: Rule, event: RoundCommitted) -> Override | None:
        if not event.pool or rule.choose(event.pool).j == event.winner:
            return None
        if started.origin and started.origin.round == event.round:
            return "fork"
        return "unknown" if self._transcript.run.started.job == "import" else "value"

    def _root(self, name: str) -> Root | None:
        if name not in self._roots and (task := self._transcript.tasks.get(name)):
            faults = (each.line for each in task.check.diagnostics if each.severity == "error" or each.goals)
            first, excerpt = paragraph(self._transcript.files[name], next(faults, 1))
            self._roots[name] = Root(task.language, task.path, task.required, first, excerpt, task.check)
        return self._roots.get(name)

    def _diff(self, parent: str | None, candidate: str) -> str:
        if (parent, candidate) not in self._diffs:
            file = self._transcript.files[self._transcript.checks[candidate].task]
            before = self._splice(parent) if parent else None
            self._diffs[parent, candidate] = self._shorten(difference(file, before, self._splice(candidate)))
        return self._diffs[parent, candidate]

    def _splice(self, candidate: str) -> Splice:
        edit = self._transcript.checks[candidate].edit
        return Splice(edit.start, edit.end, self._edits[edit.text])
