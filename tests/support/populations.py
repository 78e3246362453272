"""Synthetic populations of problems, in which every rule's true risk is known."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import get_args

import numpy as np

from refold.analysis.judging.regimes import Regime, Target, calibrate
from refold.analysis.judging.selectors import COVCAL, Pool
from refold.projections.coverage import AnswerClass, Observation

DEV, CAL = 76, 151  # as in the paper


def like_the_paper(draw, name, formalizable, misread=0.035):
    """As published: votes are right 91% of the time, and at high coverage a proved answer 96%."""
    skill = draw.betavariate(5, 0.45) if draw.random() < 0.935 else draw.betavariate(0.6, 2.5)
    votes = Counter(draw.choices("abcde", [skill, *((1 - skill) * w for w in (0.5, 0.25, 0.15, 0.1))], k=32))
    is_formalized = draw.random() < formalizable
    is_misread = draw.random() < misread  # by the sampler and the formalizer alike
    classes = []
    for rank, (answer, count) in enumerate(votes.most_common()):
        is_proved = is_formalized and rank < 4 and draw.random() < (0.85 if answer == "a" else 0.3)
        status = "proved" if is_proved else "typechecked" if rank < 4 else "unformalized"
        classes.append(AnswerClass(answer, count / 32, status, answer == "a" and not is_misread))
    return Observation(name, tuple(classes))


def just_too_risky(draw, name):
    """Every rule errs 15.5% of the time, so at ε = 0.15 almost any certificate is a violation."""
    votes = draw.randint(1, 32)
    proved = AnswerClass("a", votes / 32, "proved", draw.random() > 0.155)
    return Observation(name, (proved, AnswerClass("b", 1 - votes / 32, "illtyped", False)))


SCENARIOS = {
    "sparse": lambda draw, name: like_the_paper(draw, name, 0.32),
    "sparse, none misread": lambda draw, name: like_the_paper(draw, name, 0.32, misread=0),
    "dense": lambda draw, name: like_the_paper(draw, name, 0.91),
    "just too risky": just_too_risky,
}


@dataclass
class Tally:
    certified: float = 0.0
    violated: float = 0.0


def population(scenario, size):
    draw = random.Random(0)
    return Pool([SCENARIOS[scenario](draw, str(number)) for number in range(size)])


def simulate(whole, draws):
    """For each regime, shares of the draws. Each draw is an i.i.d. sample of the population."""
    draw = random.Random(1)
    truth = {rule: whole.count(COVCAL, rule, whole.everything) for rule in COVCAL.grid}
    place = np.arange(DEV + CAL)
    splits = {"dev": place < DEV, "cal": place >= DEV, "test": place < 0}
    tallies = {regime: Tally() for regime in get_args(Regime)}
    for _ in range(draws):
        sample = Pool(draw.choices(whole.observations, k=DEV + CAL))
        for regime, tally in tallies.items():
            target = Target(regime)
            if rule := calibrate(sample, splits, COVCAL, target).thresholds:
                tally.certified += 1 / draws
                tally.violated += (truth[rule].errors > target.epsilon * truth[rule].accepted) / draws
    return tallies
