"""The options that `run` and `repair` share, as the keys of an experiment file."""

from dataclasses import dataclass
from typing import Any, Literal

from cyclopts import Parameter

from refold.cli import options
from refold.runtime.experiments.file import read_model_options


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class EpisodeOptions:
    """None stands for an option that is not given.

    Parameters
    ----------
    calls
        Model calls in an episode; 6 by default.
    width
        Candidate proofs in a round; 2 by default.
    stop
        Spend every call (budget, the default of `run`), or end at the first solve (solved, for `repair`).
    output_tokens
        The most tokens in one reply. By default 32,000 if the model is listed or reasons, else 8,192.
    reasoning_effort
        Such as low, medium or high. Sent only if given.
    thinking_tokens
        The part of a reply that may go on reasoning. Sent only if given.
    temperature
        The sampling temperature. Sent only if given.
    top_p
        The cut-off for nucleus sampling. Sent only if given.
    template
        A prompt of your own: a file, or deepseek-prover, deepseek-prover-completion, goedel-prover or
        kimina-prover.
    timeout
        Seconds that one check may take; 60 by default.
    memory
        Megabytes that one check may use; 4096 by default.
    """

    calls: int | None = None
    width: int | None = None
    stop: Literal["budget", "solved"] | None = None
    output_tokens: int | None = None
    reasoning_effort: str | None = None
    thinking_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    template: str | None = None
    timeout: float | None = None
    memory: int | None = None
    dafny_options: options.DafnyOptions = ()
    max_calls: options.MaxCalls = None
    max_tokens: options.MaxTokens = None
    max_dollars: options.MaxDollars = None
    model_options: options.ModelOptionsFile = None

    def settings(self) -> dict[str, Any]:
        sampling = {
            "max_tokens": self.output_tokens,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "reasoning_effort": self.reasoning_effort,
            "thinking_tokens": self.thinking_tokens,
        }
        return {
            "calls": self.calls,
            "width": self.width,
            "stop": self.stop,
            "sampling": sampling,
            "template": self.template,
            "limits": {"seconds": self.timeout, "megabytes": self.memory},
            "dafny_options": self.dafny_options or None,
            "caps": {"calls": self.max_calls, "tokens": self.max_tokens, "dollars": self.max_dollars},
            "options": read_model_options(self.model_options) if self.model_options else None,
        }


NONE_GIVEN = EpisodeOptions()
