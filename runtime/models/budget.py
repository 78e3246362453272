"""Caps that concurrent calls cannot overshoot: a call reserves the most it can cost, and settles later."""

from collections.abc import Iterable, Mapping

from refold.events.base import Record
from refold.events.database import packaged_sql
from refold.events.errors import RefoldError
from refold.events.reader import Reader
from refold.events.runs import Caps, ModelOptions
from refold.runtime.models.base import Request
from refold.runtime.models.prices import Tariff, tariff_of
from refold.runtime.sharing import Changes

TEMPLATE_TOKENS = 256  # what a server's chat template may add to a prompt
ROUNDING_DOLLARS = 1e-12


class Spend(Record, frozen=True):
    calls: int = 0
    tokens: int = 0
    dollars: float = 0.0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.calls + other.calls, self.tokens + other.tokens, self.dollars + other.dollars)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(self.calls - other.calls, self.tokens - other.tokens, self.dollars - other.dollars)


NOTHING = Spend()


class Budget:
    def __init__(self, caps: Caps, spent: Spend) -> None:
        self.caps = caps
        self.spent = spent
        self.changes = Changes()
        self._earlier = spent
        self._margin = NOTHING  # a run stops one reservation short of its caps
        self._reserved = NOTHING

    @property
    def is_capped(self) -> bool:
        return self.caps != Caps()

    @property
    def of_this_execution(self) -> Spend:
        """With the calls in flight at their worst, since the cheap ones land first."""
        return self.spent + self._reserved - self._earlier

    @property
    def in_flight(self) -> int:
        return self._reserved.calls

    def reserve(self, worst: Spend) -> bool:
        """Set `worst` aside, unless it and the calls in flight could together pass a cap."""
        reserved = self._reserved + worst
        if self._passed(self.spent + reserved):
            return False
        self._reserved = reserved
        margin = self._margin
        self._margin = Spend(0, max(margin.tokens, worst.tokens), max(margin.dollars, worst.dollars))
        self.changes.announce()
        return True

    def settle(self, worst: Spend, cost: Spend) -> None:
        self.spent += cost
        self._reserved = self._reserved - worst if self._reserved.calls > 1 else NOTHING
        self.changes.announce()

    def affords(self, calls: float) -> bool:
        """Whether this execution could make so many calls in all, at the mean cost of its calls so far."""
        so_far = self.of_this_execution
        scale = calls / max(so_far.calls, 1)
        forecast = Spend(round(calls), round(scale * so_far.tokens), scale * so_far.dollars)
        return not self._passed(self._earlier + forecast + self._margin)

    def refusal(self, worst: Spend) -> str | None:
        """Why `worst` will not fit, however little the calls in flight turn out to cost."""
        return self._passed(self.spent + worst)

    def _passed(self, total: Spend) -> str | None:
        caps = self.caps
        if caps.calls is not None and total.calls > caps.calls:
            return f"the cap of {caps.calls:,} calls is reached"
        if caps.tokens is not None and total.tokens > caps.tokens:
            return f"the cap of {caps.tokens:,} tokens is reached: one more call could make {total.tokens:,}"
        if caps.dollars is not None and total.dollars > caps.dollars + ROUNDING_DOLLARS:
            return f"the cap of ${caps.dollars:g} is reached: one more call could make ${total.dollars:.4f}"
        return None


def fold_spend(reader: Reader, run: str) -> Spend:
    """What a run's earlier executions count against its caps."""
    (row,) = reader.rows(packaged_sql(__package__, "spend.sql"), {"run": run})
    return Spend(**row)


def worst_case(tariff: Tariff | None, prompt_bytes: int, max_tokens: int, calls: int = 1) -> Spend:
    """The most that some calls can cost, since no token is shorter than a byte. No tariff, no dollars."""
    input_tokens = prompt_bytes + TEMPLATE_TOKENS
    dollars = tariff.at_most(input_tokens, max_tokens) if tariff else 0.0
    return Spend(calls, calls * (input_tokens + max_tokens), calls * dollars)


def prompt_bytes(request: Request) -> int:
    return len(request.system.encode(errors="replace")) + len(request.prompt.encode(errors="replace"))


def require_prices(models: Iterable[str], options: Mapping[str, ModelOptions], caps: Caps) -> None:
    """Refuse a money cap that some model would escape."""
    if caps.dollars is None:
        return
    for model in models:
        if tariff_of(model, options.get(model, ModelOptions())) is None:
            raise RefoldError(
                f"{model} has no known price, so a cap in dollars cannot hold it. Cap calls or tokens, or "
                "give dollars per million tokens in the experiment file or an --options file:\n"
                f'options."{model}".price = {{ input = 0.5, output = 2.0 }}'
            )
