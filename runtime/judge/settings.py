"""Checking a judge run's settings against its problems, and filling in what follows from them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from refold.events.errors import RefoldError
from refold.events.judging import BUILT_IN, JudgeSettings
from refold.events.runs import ModelOptions, Sampling
from refold.runtime.files.text import read_text
from refold.runtime.judge.problems import MAX_SAMPLES, Problem
from refold.runtime.models.routes import TACTICS
from refold.runtime.tasks.sources import lake_project

# The lists are ours, cheapest first.
CORE_TACTICS = ("decide +kernel", "omega", "grind", "simp_all")
MATHLIB_TACTICS = (
    *CORE_TACTICS,
    "norm_num",
    "linarith",
    "nlinarith",
    "field_simp; ring",
    "norm_num [*]",
    "aesop",
)


def settled(settings: JudgeSettings, problems: Sequence[Problem]) -> JudgeSettings:
    """The settings as a run records them."""
    _validate(settings, problems)
    project = lake_project(Path(settings.project)) if settings.project else None
    mathlib = project is not None and _has_mathlib(project)
    given = max(len(problem.samples) for problem in problems)
    return replace(
        settings,
        samples=settings.samples if settings.model else min(settings.samples, given),
        tactics=settings.tactics or (MATHLIB_TACTICS if mathlib else CORE_TACTICS),
        per_answer=bool(settings.per_answer),
        prover_help=settings.prover_help is not False,
        mathlib=mathlib,
        project=str(project) if project else None,
    )


def sampling_for(model: str, settings: JudgeSettings, options: Mapping[str, ModelOptions]) -> Sampling:
    """The paper's temperature and top-p are not sent to a model told to reason, which rejects them."""
    sampling, usual = settings.sampling, JudgeSettings().sampling
    is_usual = (sampling.temperature, sampling.top_p) == (usual.temperature, usual.top_p)
    if is_usual and sampling.updated(options.get(model, ModelOptions()).sampling).reasons:
        return replace(sampling, temperature=None, top_p=None)
    return sampling


def _validate(settings: JudgeSettings, problems: Sequence[Problem]) -> None:
    try:
        msgspec.json.decode(msgspec.json.encode(settings), type=JudgeSettings)
    except msgspec.ValidationError as error:
        raise RefoldError(f"the options: {str(error).replace('$.', '')}.") from None
    if not problems:
        raise RefoldError("there are no problems to judge.")
    [(commonest, uses)] = Counter(problem.id for problem in problems).most_common(1)
    if uses > 1:
        raise RefoldError(f"two problems have the id {commonest!r}. Give each its own.")
    if settings.samples > MAX_SAMPLES:
        raise RefoldError(
            f"at most {MAX_SAMPLES} samples can be drawn for a problem, not {settings.samples}."
        )
    if TACTICS in (settings.model, settings.formalizer) or BUILT_IN in (settings.model, settings.prover):
        raise RefoldError(f"{TACTICS} can only be the --prover, and {BUILT_IN} only the --formalizer.")
    if settings.model is None and not any(problem.samples for problem in problems):
        raise RefoldError('the problems have no "samples". Name a --model to draw answers from.')


def _has_mathlib(project: Path) -> bool:
    """The manifest names the project itself and every package that it depends on."""
    manifest = project / "lake-manifest.json"
    return manifest.is_file() and bool(re.search(r'"name"\s*:\s*"mathlib"', read_text(manifest)))
