"""The most that an experiment can cost, from its settings alone: no log, verifier or network."""

from collections.abc import Sequence

from refold.analysis.outlines.nodes import counted
from refold.analysis.tables import Table
from refold.events.base import Record
from refold.events.runs import Caps, ModelOptions
from refold.runtime.episodes.asking import Asking
from refold.runtime.episodes.help.giving import FACTS_CHARS
from refold.runtime.episodes.prompts import longest_prompt
from refold.runtime.experiments.starting import Experiment, start_of
from refold.runtime.models.budget import NOTHING, require_prices, worst_case
from refold.runtime.models.limits import reply_limit
from refold.runtime.models.prices import tariff_of
from refold.runtime.models.routes import require_known


class ModelEstimate(Record, frozen=True):
    model: str
    episodes: int
    calls: int
    max_tokens: int
    max_dollars: float | None  # None: the model has no known price


class Estimate(Record, frozen=True):
    """Upper bounds, as if no request were shared and no episode stopped early. Caps lower the last two."""

    tasks: int
    episodes: int
    calls: int
    max_tokens: int
    max_dollars: float | None
    caps: Caps
    models: Sequence[ModelEstimate]


def most_cost(experiment: Experiment) -> Estimate:
    start_of(experiment)
    models = [_for_model(experiment, model) for model in experiment.settings.models]
    caps = experiment.caps
    require_prices(experiment.settings.models, experiment.model_options, caps)
    tokens = sum(model.max_tokens for model in models)
    prices = [model.max_dollars for model in models if model.max_dollars is not None]
    dollars = sum(prices) if caps.dollars is None else min(sum(prices), caps.dollars)
    return Estimate(
        tasks=len(experiment.tasks),
        episodes=sum(model.episodes for model in models),
        calls=sum(model.calls for model in models),
        max_tokens=tokens if caps.tokens is None else min(tokens, caps.tokens),
        max_dollars=dollars if len(prices) == len(models) else None,
        caps=caps,
        models=models,
    )


def _for_model(experiment: Experiment, model: str) -> ModelEstimate:
    settings = experiment.settings
    options = experiment.model_options.get(model, ModelOptions())
    require_known(model, options)
    tariff = tariff_of(model, options)
    asking = Asking(settings, model, options)
    limit = reply_limit(model, options, asking.sampling)
    added = FACTS_CHARS * settings.help + (
        len(asking.template.prompt + asking.template.system) if asking.template else 0
    )
    episodes_each = len(settings.seeds) * len(settings.controllers)
    most = NOTHING
    for task in experiment.tasks:
        size = longest_prompt(task, asking.sizes, limit) + added
        most += worst_case(tariff, size, limit, episodes_each * settings.calls)
    episodes = episodes_each * len(experiment.tasks)
    return ModelEstimate(model, episodes, most.calls, most.tokens, most.dollars if tariff else None)


def estimate_table(most: Estimate) -> Table:
    lines = [*most.models, ModelEstimate("all", most.episodes, most.calls, most.max_tokens, most.max_dollars)]
    rows = [
        (line.model, line.episodes, line.calls, line.max_tokens, _dollars(line.max_dollars)) for line in lines
    ]
    note = "This is the worst case: no request is shared, and every prompt and reply is as long as it can be."
    if most.caps != Caps():
        note += " The run stops sooner at its caps, which bound the totals of tokens and dollars."
    columns = ("model", "episodes", "calls", "most tokens", "most cost")
    return Table(f"A dry run over {counted(most.tasks, 'task')}", columns, rows, note)


def _dollars(dollars: float | None) -> str:
    return "no known price" if dollars is None else f"${dollars:,.2f}"
