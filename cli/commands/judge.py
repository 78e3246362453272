from pathlib import Path

from refold.analysis.judging.tables import decision_table, judgment_tables
from refold.cli import options
from refold.cli.execution import exit_status, sit
from refold.cli.tables import Format, print_result
from refold.events.checks import Limits
from refold.events.judging import JudgeSettings
from refold.events.runs import Caps, Sampling
from refold.runtime.experiments.file import read_model_options
from refold.runtime.judge.job import judge
from refold.runtime.judge.problems import read_problems
from refold.runtime.judge.storing import answer_sheet, read_certificate, write_sheet
from refold.runtime.tasks.sources import project_of

_DEFAULTS = JudgeSettings()


def command(
    problems: Path,
    /,
    *,
    model: str | None = None,
    formalizer: str = _DEFAULTS.formalizer,
    prover: str | None = None,
    certificate: Path | None = None,
    fallback: bool = False,
    out: Path | None = None,
    samples: int = _DEFAULTS.samples,
    sampled_by: str = "",
    classes: int = _DEFAULTS.classes,
    statements: int = _DEFAULTS.statements,
    tactic: list[str] | None = None,
    prover_calls: int = _DEFAULTS.prover_calls,
    project: Path | None = None,
    name: str = "",
    output_tokens: int = _DEFAULTS.sampling.max_tokens,
    temperature: float | None = None,
    top_p: float | None = None,
    model_defaults: bool = False,
    timeout: float = _DEFAULTS.limits.seconds,
    memory: options.CheckMegabytes = _DEFAULTS.limits.megabytes,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_dollars: options.MaxDollars = None,
    model_options: options.ModelOptionsFile = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    in_flight: options.InFlight = None,
    log: options.LogPath = options.DEFAULT_LOG,
    json: options.Json = False,
    form: Format = "table",
) -> int:
    """Sample answers, group them, and try to prove the commonest in Lean.

    Example: refold judge new.jsonl --certificate certificate.json --out answers.csv

    Parameters
    ----------
    problems
        JSON Lines with id, problem, and optionally answer and samples; or MATH, AIME or GSM8K.
    model
        Draws the answers. Without it, each problem's own samples are used.
    formalizer
        The model that writes statements, or builtin.
    prover
        The model of a repair episode on each statement that no tactic proves.
    certificate
        From `refold certify --save`. Answers are accepted only under one.
    fallback
        Give the commonest answer in place of an abstention, marked as outside the guarantee.
    out
        Write each problem's answer or abstention as CSV.
    samples
        Answers to draw, or the most to take of those given.
    sampled_by
        What drew the given samples. A certificate then holds for that source alone.
    classes
        How many of the heaviest classes to formalize.
    statements
        The most statements to ask for on one class.
    tactic
        Try these in place of the standard list. Repeatable.
    prover_calls
        Model calls in one repair episode.
    project
        The Lake project, by default the one that holds the problems. Its Mathlib is used.
    name
        A name that --run accepts later.
    output_tokens
        The most tokens in one reply.
    temperature
        With neither this nor --top-p, 0.7 and 0.95 are sent.
    top_p
        See --temperature.
    model_defaults
        Send neither, for a model that rejects them.
    timeout
        Seconds for all the tactics on one statement.
    """
    if temperature is None and top_p is None and not model_defaults:
        temperature, top_p = _DEFAULTS.sampling.temperature, _DEFAULTS.sampling.top_p
    project = project or project_of(problems)
    settings = JudgeSettings(
        model=model,
        sampled_by=sampled_by,
        formalizer=formalizer,
        samples=samples,
        classes=classes,
        statements=statements,
        tactics=tuple(tactic or ()),
        prover=prover,
        prover_calls=prover_calls,
        project=str(project) if project else None,
        sampling=Sampling(output_tokens, temperature, top_p),
        limits=Limits(timeout, memory),
    )
    given, stored = read_problems(problems), read_certificate(certificate) if certificate else None
    caps, sheet = Caps(max_calls, max_tokens, max_dollars), answer_sheet(out)
    stated = read_model_options(model_options) if model_options else None
    found, outcome = sit(
        lambda facilities: judge(
            given,
            log,
            settings,
            certificate=stored,
            fallback=fallback,
            name=name,
            caps=caps,
            model_options=stated,
            facilities=facilities,
        ),
        log,
        workers=workers,
        cluster=cluster,
        in_flight=in_flight,
    )
    print_result(found, judgment_tables(found), json=json, form=form)
    if sheet:
        write_sheet(decision_table(found.decisions, found.diagnostics), sheet)
    return exit_status(outcome, log)
