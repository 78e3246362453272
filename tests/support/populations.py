"""Synthetic populations of problems, in which every rule's true risk is known."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import get_args

import numpy as np

from refold.analysis.judging.regimes import Regime, Target, calibrate
from refold.analysis.judging.selectors import COVCAL, Pool
from refold.events.judging import ClassLabel, SamplesClassed
from refold.projections.coverage import AnswerClass, Observation
from refold.projections.stopping import settled_after

DEV, CAL = 76, 151  # as in the paper


_LABELS = tuple(ClassLabel(answer, None) for answer in "abcde")


def _shares(draw, skill, stop_early):
    """Of 32 samples, or of those up to where the leader is settled. Class 0 is the one that skill favours."""
    members = draw.choices(range(5), [skill, *((1 - skill) * w for w in (0.5, 0.25, 0.15, 0.1))], k=32)
    members = members[: settled_after(SamplesClassed(_LABELS, tuple(members), ())) if stop_early else None]
    return [("abcde"[member], votes / len(members)) for member, votes in Counter(members).most_common()]


def like_the_paper(draw, stop_early, formalizable, misread=0.035):
    """As published: votes are right 91% of the time, and at high coverage a proved answer 96%."""
    skill = draw.betavariate(5, 0.45) if draw.random() < 0.935 else draw.betavariate(0.6, 2.5)
    is_formalized = draw.random() < formalizable
    is_misread = draw.random() < misread  # by the sampler and the formalizer alike
    for rank, (answer, share) in enumerate(_shares(draw, skill, stop_early)):
        is_proved = is_formalized and rank < 4 and draw.random() < (0.85 if answer == "a" else 0.3)
        status = "proved" if is_proved else "typechecked" if rank < 4 else "unformalized"
        yield AnswerClass(answer, share, status, answer == "a" and not is_misread)


def by_agreement(draw, stop_early, skill, risk):
    """The leader is proved, and is wrong with a chance that `risk` gives for its share of the votes."""
    (leader, share), *others = _shares(draw, skill, stop_early)
    yield AnswerClass(leader, share, "proved", draw.random() > risk(share))
    yield from (AnswerClass(answer, share, "illtyped", False) for answer, share in others)


SCENARIOS = {
    "sparse": lambda draw, stop: like_the_paper(draw, stop, 0.32),
    "sparse, none misread": lambda draw, stop: like_the_paper(draw, stop, 0.32, misread=0),
    "dense": lambda draw, stop: like_the_paper(draw, stop, 0.91),
    "rarely unanimous": lambda draw, stop: by_agreement(draw, stop, 0.6, lambda _: 0.03),
    # At ε = 0.15, almost any certificate for these is a violation.
    "just too risky": lambda draw, stop: by_agreement(draw, stop, draw.random(), lambda _: 0.155),
    # The strictest rules accept about as many as a certificate takes, so the start varies from draw to draw.
    "just too risky, start varies": lambda draw, stop: by_agreement(
        draw, stop, draw.uniform(0.2, 0.7), lambda _: 0.155
    ),
    "riskiest when confident": lambda draw, stop: by_agreement(
        draw, stop, draw.uniform(0.2, 0.7), lambda share: 0.2 if share > 0.65 else 0.146
    ),
}


@dataclass
class Tally:
    certified: float = 0.0
    violated: float = 0.0


def population(scenario, size, *, stop_early=False):
    draw = random.Random(0)
    return Pool([Observation(str(n), tuple(SCENARIOS[scenario](draw, stop_early))) for n in range(size)])


def _part(whole, indices):
    """As Pool(observations) would be, without working out their features again."""
    part = Pool([])
    part.observations = [whole.observations[index] for index in indices]
    part._features = {name: values[indices] for name, values in whole._features.items()}
    part._outcomes = {
        name: (some[indices], wrong[indices]) for name, (some, wrong) in whole._outcomes.items()
    }
    return part


def simulate(whole, draws, selector=COVCAL):
    """For each regime, shares of the draws. Each draw is an i.i.d. sample of the population."""
    draw = np.random.default_rng(1)
    truth = {
        rule: whole.count(selector, rule, whole.everything) for rule in {*selector.grid, *selector.chain}
    }
    place = np.arange(DEV + CAL)
    splits = {"dev": place < DEV, "cal": place >= DEV, "test": place < 0}
    tallies = {regime: Tally() for regime in get_args(Regime)}
    for _ in range(draws):
        sample = _part(whole, draw.integers(len(whole.observations), size=DEV + CAL))
        for regime, tally in tallies.items():
            target = Target(regime)
            if rule := calibrate(sample, splits, selector, target).thresholds:
                tally.certified += 1 / draws
                tally.violated += (truth[rule].errors > target.epsilon * truth[rule].accepted) / draws
    return tallies
