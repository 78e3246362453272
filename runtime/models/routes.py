"""From a model's name to the model. A new route is a module and a line here."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from refold.events.errors import RefoldError
from refold.events.runs import ModelOptions
from refold.runtime.models.base import Model

TACTICS = "tactics"

# Each module has `open_model(name, model_id, options)`, and is imported only when its route is used.
ROUTES = {
    "anthropic": "refold.runtime.models.providers.messages",
    "bedrock": "refold.runtime.models.providers.bedrock",
    "mantle": "refold.runtime.models.providers.mantle",
    "openai": "refold.runtime.models.providers.chat",
}

MODELS: dict[str, Model] = {}
"""Models of the user's own, by name."""


def is_hosted(name: str) -> bool:
    route, _, model_id = name.partition("/")
    return name not in MODELS and route in ROUTES and bool(model_id.strip())


def is_chat_only(name: str) -> bool:
    return is_hosted(name) and not name.startswith("openai/")


def require_known(name: str, options: ModelOptions) -> None:
    """Refuse what is wrong with a model's name or options, without opening it."""
    if not (name in MODELS or name == TACTICS or is_hosted(name)):
        known = ", ".join([TACTICS, *MODELS, *(f"{route}/ID" for route in ROUTES)])
        raise RefoldError(f"unknown model {name!r}. Use one of {known}.")
    if options.base_url is not None and ("@" in options.base_url or "?" in options.base_url):
        raise RefoldError(
            f"{name}: base_url is recorded in the log, so it may hold no password or query. "
            "Give such an address in the route's environment variable."
        )


@asynccontextmanager
async def open_models(
    names: Sequence[str], options: Mapping[str, ModelOptions]
) -> AsyncIterator[dict[str, Model]]:
    """Open each model, or raise RefoldError for a bad name or a missing setting. No call is made."""
    chosen = {name: options.get(name, ModelOptions()) for name in names}
    for name, its_options in chosen.items():
        require_known(name, its_options)
    async with AsyncExitStack() as stack:
        yield {name: await _open(name, its_options, stack) for name, its_options in chosen.items()}


async def _open(name: str, options: ModelOptions, stack: AsyncExitStack) -> Model:
    if name in MODELS:
        return MODELS[name]
    if name == TACTICS:
        from refold.runtime.provers import Tactics

        return Tactics()
    route, _, model_id = name.partition("/")
    opening = import_module(ROUTES[route]).open_model(name, model_id, options)
    model: Model = await stack.enter_async_context(opening)
    return model
