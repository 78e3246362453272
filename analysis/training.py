"""A run's verified repairs and sibling preferences, as rows to train a model on."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from refold.events.base import Record, TextId
from refold.events.checks import Verdict
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.repair import Call, Candidate, EpisodeStarted, Strategy
from refold.projections.changes import Splice
from refold.projections.roster import Roster
from refold.projections.rules import Rule
from refold.projections.transcript import Transcript


class Example(Record, frozen=True):
    """What every row has. Split by `family`: its tasks share a theorem."""

    run: str
    episode: str  # the first that has it
    task: str
    family: str
    language: str
    model: str
    after_solve: bool  # an earlier round had a verified proof, which the prompt shows
    system: str
    prompt: str


class VerifiedRepair(Example, frozen=True):
    completion: str  # the model's whole reply
    strategy: Strategy
    required: tuple[str, ...]
    broken: str  # the task's file
    repaired: str  # the file that was verified


class Side(Record, frozen=True):
    j: int
    strategy: Strategy
    verdict: Verdict
    fields: dict[str, float]


class Preference(Example, frozen=True):
    """Siblings are asked with different strategies, so `prompt` is that of the chosen reply."""

    chosen: str
    rejected: str
    rejected_prompt: str
    same_parent: bool  # false when one restarted from the task's file
    decided_by: str
    controllers: list[str]  # whose rules prefer it; the field is that of the first
    chosen_call: Side
    rejected_call: Side


class _Seen(Record, frozen=True):
    """A checked call, where one episode met it."""

    episode: str
    started: EpisodeStarted
    after_solve: bool
    call: Call
    member: Candidate


class _Ranking(Record, frozen=True):
    better: _Seen
    worse: _Seen
    field: str


def verified_repairs(reader: Reader, run: str | None = None) -> Iterator[VerifiedRepair]:
    """One row for each distinct verified file of a task, committed or not."""
    transcript = _transcript(reader, run)
    verified = [seen for pool in _pools(transcript) for seen in pool if seen.member.fields["v"]]
    distinct: dict[str, _Seen] = {}
    for seen in sorted(verified, key=lambda seen: seen.after_solve):
        distinct.setdefault(seen.member.candidate, seen)
    found = [seen for seen in verified if distinct[seen.member.candidate] is seen]
    edits = [transcript.checks[seen.member.candidate].edit for seen in found]
    names: list[TextId] = []
    for seen, edit in zip(found, edits, strict=True):
        reply = transcript.replies[seen.call.request]
        names += (reply.system, reply.prompt, reply.reply, edit.text)
    texts = reader.each_text(names)
    for seen, edit, system, prompt, completion, replacement in zip(found, edits, *[texts] * 4, strict=True):
        broken = transcript.files[seen.started.task]
        yield VerifiedRepair(
            *_example(transcript, seen),
            system,
            prompt,
            completion,
            seen.call.strategy,
            transcript.tasks[seen.started.task].required,
            broken,
            Splice(edit.start, edit.end, replacement).applied(broken),
        )


def preference_pairs(reader: Reader, run: str | None = None) -> Iterator[Preference]:
    """One row for each two siblings that a rule tells apart, unless two arms' rules contradict each other."""
    transcript = _transcript(reader, run)
    found = _agreed_rankings(transcript)
    names: list[TextId] = []
    for first, *_ in found:
        better, worse = (transcript.replies[seen.call.request] for seen in (first.better, first.worse))
        names += (better.system, better.prompt, better.reply, worse.reply, worse.prompt)
    texts = reader.each_text(names)
    for rankings, system, prompt, chosen, rejected, rejected_prompt in zip(found, *[texts] * 5, strict=True):
        first = rankings[0]
        yield Preference(
            *_example(transcript, first.better),
            system,
            prompt,
            chosen,
            rejected,
            rejected_prompt,
            same_parent=first.better.call.parent == first.worse.call.parent,
            decided_by=first.field,
            controllers=list(dict.fromkeys(each.better.started.controller for each in rankings)),
            chosen_call=_side(transcript, first.better),
            rejected_call=_side(transcript, first.worse),
        )


def _transcript(reader: Reader, run: str | None) -> Transcript:
    chosen = reader.run(run, ["repair", "files", "upgrade"])
    if chosen.started.job not in ("repair", "fork", "files", "upgrade"):
        raise RefoldError(f"{reader.path}: run {chosen.id} ({chosen.started.job}) has no repairs to export.")
    return Transcript(Roster(reader, chosen))


def _pools(transcript: Transcript) -> Iterator[list[_Seen]]:
    """A fork's inherited rounds are left to its original."""
    for name, started in transcript.starts.items():
        solved = False
        for event in transcript.rounds[name]:
            if not started.origin or event.round > started.origin.round:
                calls = {call.j: call for call in event.calls}
                yield [_Seen(name, started, solved, calls[member.j], member) for member in event.pool]
            solved = solved or any(member.fields["v"] for member in event.pool)


def _agreed_rankings(transcript: Transcript) -> list[list[_Ranking]]:
    """By pair of requests, which is what coupled arms share."""
    by_pair = defaultdict(list)
    for pool in _pools(transcript):
        for a, b in combinations(pool, 2):
            rule = transcript.roster.rule_of(a.started.controller)
            if rule and (ranking := _rank(rule, a, b)):
                by_pair[a.call.request, b.call.request].append(ranking)
    agreed = (each for each in by_pair.values() if len({ranking.better.call.j for ranking in each}) == 1)
    return list(agreed)


def _rank(rule: Rule, a: _Seen, b: _Seen) -> _Ranking | None:
    """Coming first is no merit, and a cheat or a placeholder is never something to learn."""
    members = a.member, b.member
    better, worse = (a, b) if rule.choose(members) is a.member else (b, a)
    field = rule.deciding_field(members)
    return _Ranking(better, worse, field) if field and field != "j" and better.member.fields["i"] else None


def _example(transcript: Transcript, seen: _Seen) -> tuple[str, str, str, str, str, str, bool]:
    started = seen.started
    language = transcript.tasks[started.task].language
    return (
        transcript.run.id,
        seen.episode,
        started.task,
        started.family,
        language,
        started.model,
        seen.after_solve,
    )


def _side(transcript: Transcript, seen: _Seen) -> Side:
    verdict = transcript.checks[seen.member.candidate].check.verdict
    return Side(seen.call.j, seen.call.strategy, verdict, seen.member.fields)
