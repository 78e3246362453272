import pytest
from commands import refold_in_process  # noqa: F401
from loopback import Loopback, Say

TASK = (
    '{"id": "t%d", "family": "f", "language": "lean", "text": "theorem t : 1 + 1 = 2 := by\\n  sorry\\n"}\n'
)
PRICED = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


@pytest.fixture(autouse=True)
def tasks(tmp_path):
    (tmp_path / "tasks.jsonl").write_text(TASK % 1 + TASK % 2)


def test_a_dry_run_counts_the_matrix_and_touches_nothing(refold, tmp_path, monkeypatch):
    matrix = ("--model", PRICED, "--model", "openai/my-own", "--seed", 1, "--seed", 2, "--seed", 3)
    with Loopback("unasked").patch(monkeypatch) as server:
        most = refold("run", "tasks.jsonl", *matrix, "--dry-run", "--json").json
    assert (most["episodes"], most["calls"], most["max_dollars"]) == (12, 72, None)
    assert [model["max_dollars"] is None for model in most["models"]] == [False, True]
    assert not server.asked
    assert [path.name for path in tmp_path.iterdir()] == ["tasks.jsonl"]


def test_a_dry_run_refuses_a_money_cap_that_cannot_hold(refold):
    done = refold("run", "tasks.jsonl", "--model", "openai/my-own", "--max-dollars", 1, "--dry-run", status=2)
    assert "no known price" in done.stderr


def test_a_run_of_the_longest_replies_costs_no_more_than_its_dry_run_said(refold, monkeypatch):
    def longest(asked):
        return Say("```lean\nby decide\n```", usage=(len((asked.system + asked.prompt).encode()), 32_000))

    most = refold("run", "tasks.jsonl", "--model", PRICED, "--dry-run", "--json").json
    with Loopback(longest).patch(monkeypatch) as server:
        refold("run", "tasks.jsonl", "--model", PRICED)
    assert len(server.asked) == most["calls"]
    (paid,) = refold("sql", "SELECT sum(dollars) AS dollars FROM calls", "--json").json
    assert most["max_dollars"] / 4 < paid["dollars"] <= most["max_dollars"]
