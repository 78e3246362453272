"""The audit of a score: where it has a preference, where the ranking reaches it, and what it changes."""

from collections.abc import Mapping

from msgspec.structs import asdict

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.events.reader import Reader, Run
from refold.projections.pools import Changes, Choices, Mask, Pools, count, run_with_pools
from refold.projections.rules import CONTROLLERS, Rule, parse_rule
from refold.projections.scope import Scope, controllers_of

PROMOTED_RANK = 3  # right below verification and integrity
GATED = (
    "No recorded outcome could differ, as the rule is gated: it starts with v,i, "
    "so it commits a verified candidate whenever a pool has one."
)

Term = tuple[str, int]


class Funnel(Record, frozen=True):
    rounds: int
    multi_candidate: int
    holding_verified: int
    latent_disagreements: int
    settled_by: dict[str, int]  # the latent disagreements, by the field that decides each
    reaching_score: int
    removed: Changes
    promoted: Changes
    decided_by: dict[str, int]


class Variant(Changes, frozen=True):
    """The audited rule with one field moved or removed."""

    rule: str
    gated: bool


class Audit(Funnel, frozen=True):
    episodes: int
    solved: int
    scope: Scope
    other_controllers: tuple[str, ...]  # in the run, and not audited
    score: str
    rank: int | None  # from 1; None when the rule does not have the score
    rule: str
    rule_assumed: bool  # an import does not say which rule made it
    departures: int  # recorded commitments that the rule would not make
    until_solved: Funnel  # without the rounds after an episode's first solve
    at_rank: dict[int, Variant]
    without: dict[str, Variant]  # each other field
    conclusion: str


def audit(
    reader: Reader,
    score: str = "c",
    *,
    run: str | None = None,
    controller: str | None = None,
    rule: str | None = None,
    define: Mapping[str, str] | None = None,
) -> Audit:
    """Audit one controller: by default the first whose rule has the score, under its recorded rule."""
    chosen = run_with_pools(reader, run)
    field, sign = _parse_score(score, (*chosen.started.fields, *(define or ())))
    pools = Pools(reader, chosen, [controller or _first_user(chosen, field)], define=define)
    recorded = controllers_of(chosen)[pools.scope.controllers[0]]
    if rule is None and recorded:
        rule = recorded.rule
    parsed = likeliest_rule(pools) if rule is None else parse_rule(rule, pools.fields)
    if not score.strip().startswith(("+", "-")):
        sign = dict(parsed.terms).get(field, sign)
    study = _Study(pools, parsed, (field, sign))
    funnel = study.funnel(pools.every)
    departures = pools.changes(study.decisions, pools.every).selections
    return Audit(
        **asdict(funnel),
        episodes=pools.scope.episodes,
        solved=count(pools.episodes_with(pools.recorded.solved)),
        scope=pools.scope,
        other_controllers=tuple(
            name for name in controllers_of(chosen) if name not in pools.scope.controllers
        ),
        score=study.score,
        rank=study.rank,
        rule=str(parsed),
        rule_assumed=rule is None,
        departures=departures,
        until_solved=study.funnel(pools.until_solved),
        at_rank={rank: study.variant(placed) for rank, placed in study.placed.items()},
        without={
            name: study.variant(_without(parsed, name))
            for name, _ in parsed.terms
            if name not in (field, "j")
        },
        conclusion=study.conclude(funnel, departures),
    )


class _Study:
    def __init__(self, pools: Pools, rule: Rule, score: Term) -> None:
        self._pools = pools
        self._live = pools.run.started.job != "import"
        self._bare = _without(rule, score[0])
        self._alone = Rule((score, ("j", -1)))
        self.score = str(Rule((score,)))
        self.rank = next((rank for rank, term in enumerate(rule.terms, 1) if term[0] == score[0]), None)
        rest = self._bare.terms
        self.placed = {n + 1: Rule((*rest[:n], score, *rest[n:])) for n in range(len(rest))}
        self._promoted_rank = min(PROMOTED_RANK, len(rest))
        self.decisions = pools.decide(rule)
        self._choices: dict[Rule, Choices] = {rule: self.decisions}

    def funnel(self, among: Mask) -> Funnel:
        pools, bare = self._pools, self._choose(self._bare)
        multi = among & self.decisions.multi
        latent = multi & ~pools.holds_verified & (self._choose(self._alone).j != bare.j)
        return Funnel(
            rounds=count(among),
            multi_candidate=count(multi),
            holding_verified=count(multi & pools.holds_verified),
            latent_disagreements=count(latent),
            settled_by=self.decisions.by_field(latent),
            reaching_score=count(multi & (self.decisions.place + 1 >= self.rank)) if self.rank else 0,
            removed=pools.changes(bare, among),
            promoted=pools.changes(self._choose(self.placed[self._promoted_rank]), among),
            decided_by=self.decisions.by_field(multi),
        )

    def variant(self, rule: Rule) -> Variant:
        changes = self._pools.changes(self._choose(rule), self._pools.every)
        return Variant(**asdict(changes), rule=str(rule), gated=rule.gated)

    def conclude(self, funnel: Funnel, departures: int) -> str:
        def tell(changes: Changes) -> str:
            outcomes = f"{changes.outcomes} of {self._pools.scope.episodes} recorded outcomes"
            return f"{changes.selections} of {choices} selections and {outcomes}"

        score, choices = self.score, funnel.multi_candidate
        if not choices:
            return f"No pool has two candidates, so there was no choice for {score} to make."
        if departures:
            advice = "" if self._live else " Give the true rule with --rule."
            return (
                f"No conclusion: {departures} of {choices} recorded choices do not follow the rule "
                f"{self.decisions.rule}, so the counts do not show the effect of {score} alone.{advice}"
            )
        if self.rank is None:
            said = [f"The rule does not use {score}, so {score} steers nothing."]
        else:
            verdict = "steers" if funnel.removed.selections else "does not steer"
            said = [f"At rank {self.rank}, {score} {verdict}: removing it changes {tell(funnel.removed)}."]
        if self.rank != self._promoted_rank:
            said.append(f"At rank {self._promoted_rank} it would change {tell(funnel.promoted)}.")
        if self.decisions.rule.gated and self._bare.gated:
            said.append(GATED)
        if funnel.removed.selections or funnel.promoted.selections:
            how = (
                "`refold fork` or `refold compare`" if self._live else "both rules and `refold compare` them"
            )
            said.append(f"To learn whether those choices solve more, run {how}.")
        return " ".join(said)

    def _choose(self, rule: Rule) -> Choices:
        if rule not in self._choices:
            self._choices[rule] = self._pools.decide(rule)
        return self._choices[rule]


def _without(rule: Rule, field: str) -> Rule:
    return Rule(tuple(term for term in rule.terms if term[0] != field))


def _parse_score(text: str, fields: tuple[str, ...]) -> Term:
    name = text.strip().lstrip("+-").lower()
    if name not in map(str.lower, fields):
        raise RefoldError(f"the run has no field {text!r} to audit. Give --score one of {', '.join(fields)}.")
    return parse_rule(text, fields).terms[0]


def _first_user(run: Run, field: str) -> str:
    """Arms have different rules and share their pools, so counts over several would mean nothing."""

    def fitness(name: str) -> tuple[bool, bool]:
        controller = known[name] or CONTROLLERS.get(name.lower())
        if controller is None:
            return True, True
        return controller.has_siblings, field in controller.rule.replace("-", "").split(",")

    known = controllers_of(run)
    return max(known, key=fitness)


def likeliest_rule(pools: Pools) -> Rule:
    """Of the built-in rules, cut down to the fields at hand, the one that most commitments follow."""

    def departures(rule: Rule) -> int:
        return count(pools.decide(rule).j != pools.recorded.j)

    named = CONTROLLERS.get(pools.scope.controllers[0].lower())
    whole = [parse_rule(controller.rule) for controller in ([named] if named else CONTROLLERS.values())]
    rules = [Rule(tuple(term for term in rule.terms if term[0] in (*pools.fields, "j"))) for rule in whole]
    return min(dict.fromkeys(rules), key=departures)
