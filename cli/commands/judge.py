from pathlib import Path

from refold.analysis.judging.tables import judgment_tables
from refold.cli import options
from refold.cli.execution import exit_status, run_at_terminal
from refold.cli.tables import Format, print_result
from refold.events.checks import Limits
from refold.events.judging import JudgeSettings
from refold.events.runs import Caps, Sampling
from refold.judging import judge
from refold.runtime.experiments.file import read_model_options
from refold.runtime.files.numerals import Mark

_DEFAULTS = JudgeSettings()


def command(
    problems: Path,
    /,
    *,
    model: str | None = None,
    formalizer: str = _DEFAULTS.formalizer,
    per_answer: bool = False,
    prover: str | None = None,
    certificate: Path | None = None,
    fallback: bool = False,
    out: Path | None = None,
    samples: int = _DEFAULTS.samples,
    stop_early: bool = False,
    sampled_by: str = "",
    classes: int = _DEFAULTS.classes,
    statements: int = _DEFAULTS.statements,
    tactic: list[str] | None = None,
    prover_calls: int = _DEFAULTS.prover_calls,
    without_help: bool = False,
    project: Path | None = None,
    name: str = "",
    decimal: Mark | None = None,
    output_tokens: int | None = None,
    reasoning_effort: str | None = None,
    thinking_tokens: int | None = None,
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
        A table with problem, and optionally id, answer and samples; lm-eval samples; or an Inspect log.
    model
        The model that draws the answers. Without it, each problem's own samples are used.
    formalizer
        The model that writes statements, or builtin.
    per_answer
        Show the formalizer each answer, as the paper does. By default it sees none, and leaves a gap for it.
    prover
        The model that tries to prove or refute each statement that no tactic settles.
    certificate
        The file from `refold certify --save`. Without one, no answer is accepted.
    fallback
        Give the commonest answer in place of an abstention, marked as outside the guarantee.
    out
        Write each problem's answer or abstention as CSV.
    samples
        Answers to draw, or the most to take of those given.
    stop_early
        Stop sampling a problem once its leading answer is settled: 4 votes to none, 6 to 1, and so on.
    sampled_by
        The name of the model that drew the file's samples. A certificate then holds for that model alone.
    classes
        How many of a problem's commonest answers to put to Lean.
    statements
        The most statements to ask for on one answer, where the formalizer is shown the answer.
    tactic
        A tactic to try, in place of the standard list. Repeatable.
    prover_calls
        The most calls for the prover's attempt at one statement.
    without_help
        Do not show the prover facts from the library, and do not mend its near misses.
    project
        The Lake project, by default the one that holds the problems. Its Mathlib is used.
    name
        A name that --run accepts later.
    decimal
        The decimal mark of the file's answers, for one such as 2,5.
    output_tokens
        The most tokens in one reply. By default 32,000 if the model is listed or reasons, else 8,192.
    reasoning_effort
        Such as low, medium or high. Sent only if given.
    thinking_tokens
        The part of a reply that may go on reasoning. Sent only if given.
    temperature
        With neither this nor --top-p, 0.7 and 0.95 are sent, except to a model that is told to reason.
    top_p
        See --temperature.
    model_defaults
        Send neither temperature nor top-p, for a model that rejects them.
    timeout
        Seconds for all the tactics on one statement.
    """
    if temperature is None and top_p is None and not model_defaults:
        temperature, top_p = _DEFAULTS.sampling.temperature, _DEFAULTS.sampling.top_p
    settings = JudgeSettings(
        model=model,
        sampled_by=sampled_by,
        formalizer=formalizer,
        per_answer=per_answer,
        samples=samples,
        stop_early=stop_early,
        classes=classes,
        statements=statements,
        tactics=tuple(tactic or ()),
        prover=prover,
        prover_calls=prover_calls,
        prover_help=not without_help,
        project=str(project) if project else None,
        sampling=Sampling(output_tokens, temperature, top_p, reasoning_effort, thinking_tokens),
        limits=Limits(timeout, memory),
    )
    caps = Caps(max_calls, max_tokens, max_dollars)
    stated = read_model_options(model_options) if model_options else None
    found, outcome = run_at_terminal(
        lambda facilities: judge(
            problems,
            settings,
            certificate=certificate,
            fallback=fallback,
            out=out,
            name=name,
            decimal=decimal,
            log=log,
            caps=caps,
            options=stated,
            facilities=facilities,
        ),
        log,
        workers=workers,
        cluster=cluster,
        in_flight=in_flight,
    )
    print_result(found, judgment_tables(found), json=json, form=form)
    return exit_status(outcome, log)
