"""Judging maths answers."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from refold.analysis.judging.faithfulness import Faithfulness
from refold.analysis.judging.judgment import Judgment
from refold.arguments import LOG, Place
from refold.events.judging import JudgeSettings
from refold.events.runs import Caps, ModelOptions, Outcome
from refold.runtime.experiments.toml_files import conformed
from refold.runtime.files.numerals import Mark
from refold.runtime.judge import job as judging
from refold.runtime.judge import labelling
from refold.runtime.judge.problems import Problem, read_problems
from refold.runtime.judge.storing import answer_sheet, read_certificate, write_answers
from refold.runtime.runs.execution import Facilities
from refold.runtime.tasks.sources import project_of


async def judge(
    problems: Place | Sequence[Problem],
    settings: JudgeSettings = JudgeSettings(),
    *,
    certificate: Place | None = None,
    fallback: bool = False,
    out: Place | None = None,
    name: str = "",
    decimal: Mark | None = None,
    log: Place = LOG,
    caps: Caps = Caps(),
    options: Mapping[str, ModelOptions] | None = None,
    facilities: Facilities = Facilities(),
) -> tuple[Judgment, Outcome]:
    """Judge problems with Lean. Answers are accepted only under a stored certificate.

    `out` takes each answer or abstention, as CSV. A file that lies in a Lake project is judged in it.
    `decimal` says what the comma is in an answer such as 2,5.
    """
    if isinstance(problems, str | PathLike):
        given = read_problems(Path(problems), decimal)
        if not settings.project and (project := project_of(Path(problems))):
            settings = replace(settings, project=str(project))
    else:
        given = conformed(problems, list[Problem], "the problems")
    sheet = answer_sheet(out)
    found, outcome = await judging.judge(
        given,
        Path(log),
        settings,
        certificate=read_certificate(Path(certificate)) if certificate else None,
        fallback=fallback,
        name=name,
        caps=conformed(caps, Caps, "the caps"),
        model_options=conformed(options or {}, dict[str, ModelOptions], "the options"),
        facilities=facilities,
    )
    write_answers(found, sheet)
    return found, outcome


async def label(
    labels: Place | None = None,
    *,
    out: Place | None = None,
    size: int = labelling.SAMPLE_SIZE,
    seed: int = 0,
    log: Place = LOG,
    run: str | None = None,
) -> Faithfulness:
    """Write a sample of a judge run's proofs to `out`, or record the `labels` of one that is filled in."""
    filled, blank = (Path(each) if each else None for each in (labels, out))
    return await labelling.label(Path(log), filled, out=blank, size=size, seed=seed, run=run)
