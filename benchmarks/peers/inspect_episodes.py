"""EPISODES samples of CALLS calls each through Inspect AI's mock model, with its log on."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import solver

episodes, calls = map(int, sys.argv[1:])


def reply(*_):
    output = ModelOutput.from_content("mockllm/model", "```toy\nerrors 1 goals 1\n```")
    output.usage = ModelUsage(input_tokens=200, output_tokens=20, total_tokens=220)  # spares it a tokenizer
    return output


@solver
def repair():
    async def solve(state, generate):
        for call in range(calls):
            state.output = await get_model().generate(f"{state.input_text}\nattempt {call}")
        return state

    return solve


samples = [Sample(input=f"theorem t{n}\nerrors 2 goals 0\n") for n in range(episodes)]
model = get_model("mockllm/model", custom_outputs=reply)
(log,) = eval(
    Task(samples, solver=repair()), model=model, display="none", log_dir="logs", max_connections=500
)
sys.exit(
    log.status != "success" or log.stats.model_usage["mockllm/model"].input_tokens != 200 * episodes * calls
)
