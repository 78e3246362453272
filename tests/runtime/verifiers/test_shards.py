import re
from pathlib import Path

import duckdb
from toy import ToyModel, toy_tasks

from refold.runtime.experiments.file import design_experiment
from refold.runtime.experiments.starting import run_experiment
from refold.runtime.models.routes import MODELS

PAGE = Path(__file__).parents[3] / "docs/cluster.md"


async def test_the_documented_query_over_shards_compares_as_one_run_does(refold, tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "toy", ToyModel())
    monkeypatch.chdir(tmp_path)
    tasks = toy_tasks(40)
    arms = {"models": ["toy"], "controllers": ["branchcredit", "verifierguided"]}
    for name, part in {"whole": tasks, "part00": tasks[:15], "part01": tasks[15:]}.items():
        await run_experiment(design_experiment(part, arms), tmp_path / f"{name}.duckdb")

    with duckdb.connect() as stock:
        stock.execute(re.search(r"```text\n(ATTACH.*?)```", PAGE.read_text(), re.DOTALL)[1])
    refold("import", "outcomes.csv", "--log", "all.duckdb")

    whole, joined = (
        refold("compare", *arms["controllers"], "--log", log, "--json").json
        for log in ("whole.duckdb", "all.duckdb")
    )
    figures = ("pairs", "solved_a", "solved_b", "interval", "sign_flip_p")
    assert [joined[key] for key in figures] == [whole[key] for key in figures]
    assert whole["pairs"] == 40
    assert 0 < whole["solved_a"] < 40
