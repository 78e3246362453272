"""A gateway over a real log, and a model that follows a script."""

from contextlib import asynccontextmanager

import anyio
from runs import PATIENCE

from refold.events.log import open_log
from refold.events.runs import Caps, ModelOptions, RunStarted, Sampling
from refold.runtime.models import pacing
from refold.runtime.models.base import Reply, Request
from refold.runtime.models.budget import NOTHING, fold_spend
from refold.runtime.models.gateway import Gateway
from refold.runtime.models.routes import open_models

FINE = Reply("fine", "end", 100, 20)


def request(key="k", prompt="Prove it.", stable=0, raw=False, **sampling):
    return Request(key, "You prove things.", prompt, Sampling(**sampling), stable=stable, raw=raw)


def hurry(monkeypatch, patience=PATIENCE):
    """Shorten every wait between attempts."""
    monkeypatch.setattr(pacing, "FIRST_DELAY_SECONDS", 0.002)
    monkeypatch.setattr(pacing, "LONGEST_DELAY_SECONDS", 0.01)
    monkeypatch.setattr(pacing, "LEAST_PATIENCE_SECONDS", patience)


class Scripted:
    """Gives its outcomes in turn, and the last for ever. An outcome may be a function of the request."""

    name = "scripted"

    def __init__(self, *outcomes, seconds=0.0):
        self.outcomes = outcomes or (FINE,)
        self.seconds = seconds
        self.calls = self.in_flight = self.most_in_flight = 0

    async def complete(self, request):
        outcome = self.outcomes[min(self.calls, len(self.outcomes) - 1)]
        self.calls += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            outcome = outcome(request) if callable(outcome) else outcome
            await anyio.sleep(self.seconds)
        finally:
            self.in_flight -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class Bench:
    def __init__(self, log, gateway, name):
        self.log, self.gateway, self.name = log, gateway, name

    async def ask(self, asked=None):
        return await self.gateway.ask(self.name, asked or request(), "e")

    async def ask_all(self, requests):
        """Each request's reply or exception, all asked at once."""
        outcomes = {}

        async def ask(number, asked):
            try:
                outcomes[number] = await self.ask(asked)
            except Exception as error:
                outcomes[number] = error

        async with anyio.create_task_group() as group:
            for number, asked in enumerate(requests):
                group.start_soon(ask, number, asked)
        return [outcomes[number] for number in sorted(outcomes)]

    async def rows(self, query):
        return await self.log.read(lambda reader: reader.rows(query))

    async def events(self, kind):
        return await self.log.read(lambda reader: [at.event for at in reader.events("r1", kind)])

    async def folded_spend(self):
        return await self.log.read(lambda reader: fold_spend(reader, "r1"))


@asynccontextmanager
async def bench(folder, model, caps=None, spent=NOTHING, **options):
    """`model` is an object, or the name of a route's model."""
    hosted = isinstance(model, str)
    name = model if hosted else model.name
    chosen = {name: ModelOptions(**options)}
    async with (
        open_models([name] if hosted else [], chosen) as opened,
        open_log(folder / "log.duckdb") as log,
    ):
        run = await log.start_run(RunStarted("repair", "0"))
        yield Bench(log, Gateway(run, opened or {name: model}, chosen, caps or Caps(), spent), name)
