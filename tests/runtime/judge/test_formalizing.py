"""A loopback server plays the formalizer, and Lean is real. The cases are model-labelled."""

import json
from pathlib import Path

import pytest
from loopback import Loopback
from msgspec.structs import replace

import refold
from refold.events.judging import JudgeSettings
from refold.runtime.judge.job import judge
from refold.runtime.judge.problems import Problem

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("formalizing")]

CASES = [
    json.loads(line) for line in (Path(__file__).parent / "cases/statements.jsonl").read_text().splitlines()
]
BLIND = JudgeSettings(formalizer="openai/formalizer", statements=1)
STATUSES = """SELECT problem, list(status ORDER BY rank) AS statuses, bool_or(flagged) AS flagged
    FROM answer_classes GROUP BY ALL"""


def block(code):
    return f"```lean\n{code} := by sorry\n```"


@pytest.fixture
def judged(tmp_path, monkeypatch, warm):
    async def run(problems, reply, settings=BLIND):
        """Each problem's statuses and whether it is flagged, what the models were asked, and the log."""
        with Loopback(reply).patch(monkeypatch) as server:
            await judge(problems, tmp_path / "log.duckdb", settings, facilities=warm)
        log = refold.Log(tmp_path / "log.duckdb")
        found = {row["problem"]: (*row["statuses"], row["flagged"]) for row in log.sql(STATUSES)}
        return found, server.asked, log

    return run


async def test_shown_the_answer_no_faithful_statement_is_cut_or_flagged(judged):
    replies = {case["problem"]: case["reply"] for case in CASES}
    problems = [
        Problem(case["problem"], case["problem"], case["gold"], (case["proposed"],)) for case in CASES
    ]
    found, _, log = await judged(
        problems,
        lambda asked: replies[asked.prompt.split("\n")[1]],
        replace(BLIND, per_answer=True),
    )
    stated = {row["problem"]: row for row in log.sql("FROM statements")}
    for case in (case for case in CASES if case["faithful"]):
        row = stated[case["problem"]]
        whole = f"```lean {row['preamble']} theorem claim {row['statement']} := by sorry ```"
        assert whole.split() == case["reply"].split()
        assert found[case["problem"]] == ("proved", False), case["problem"]
    passing = [
        case["proposed"] for case in CASES if not case["faithful"] and found[case["problem"]][0] == "proved"
    ]
    assert passing == ["16", "15", "89", "3", "7"]


async def test_with_a_hole_fewer_lazy_statements_pass(judged):
    lazy = {case["problem"]: case for case in CASES if not case["faithful"]}

    def with_a_hole(asked):
        case = lazy[asked.prompt.split("\n")[1]]
        if "Proposed answer" in asked.prompt:
            return case["reply"]
        written = "5 / 36" if "frac" in case["proposed"] else case["proposed"]
        before, _, after = case["reply"].replace("answer", "result").rpartition(written)
        hole = f"claim (answer : {'Rat' if 'Rat' in before else 'Nat'})"
        return f"{before}answer{after}".replace("claim", hole)

    problems = [Problem(text, text, case["gold"], (case["proposed"],)) for text, case in lazy.items()]
    found, _, _ = await judged(problems, with_a_hole)
    assert [case["proposed"] for text, case in lazy.items() if not found[text][1]] == ["16", "15", "3", "7"]


BLIND_CASES = {  # a problem: its samples, the reply and any repair of it, and what becomes of each class
    "Solve 2x + 3 = 17.": (
        ("7", "7.0", "11", "11", "7", "7/2"),
        ["theorem claim (answer : Int) (x : Int) (h : 2 * x + 3 = 17) : x = answer"],
        ("proved", "refuted", "illtyped", False),
    ),
    "What percent of 80 is 8?": (
        (r"10\%", r"10\%", "12"),
        ["theorem claim (answer : Rat) : 8 / 80 * 100 = answer"],
        ("proved", "refuted", False),
    ),
    "Find all integers x with |2x + 1| = 3.": (
        ("1, -2", "-2, 1", "1"),
        ["theorem claim (answer : List Int) (x : Int) : (2 * x + 1).natAbs = 3 ↔ x ∈ answer"],
        ("proved", "typechecked", False),
    ),
    "If f(x) = 5x + 1 and f(a) = 16, find a.": (
        ("3",),
        [
            "def f (x : Rat) : Rat := 5 * x + 1\n\n"
            "theorem claim (answer : Rat) (a : Rat) (h : f a = 16) : a = answer"
        ],
        ("proved", False),
    ),
    "Compute 5!.": (
        ("120",),
        [
            "theorem claim : Nat.factorial 5 = 120",
            "theorem a_long_name (answer : Nat) : let rec f : Nat → Nat\n"
            f"{' ' * 39}| 0 => 1\n{' ' * 39}| n + 1 => (n + 1) * f n\n{' ' * 37}f 5 = answer",
        ],
        ("proved", False),
    ),
    "Find the least square root of 1 mod 1001 above 1.": (
        ("155", "155", "1000"),
        ["theorem claim (answer : Nat) : 100 < answer ∧ answer * answer % 1001 = 1"],
        ("typechecked", "typechecked", True),
    ),
    "Add 6 and 1.": (("7",), ["theorem claim : 6 + 1 = 7"], ("illtyped", False)),
}


async def test_one_blind_statement_proves_or_refutes_every_answer(judged):
    def reply(asked):
        return block(BLIND_CASES[asked.prompt.split("\n")[1]][1][-("not accepted" in asked.prompt)])

    problems = [Problem(text, text, None, samples) for text, (samples, _, _) in BLIND_CASES.items()]
    found, asked, _ = await judged(problems, reply)
    assert found == {text: expected for text, (_, _, expected) in BLIND_CASES.items()}
    firsts = [each.prompt for each in asked if "not accepted" not in each.prompt]
    assert sorted(firsts) == sorted(f"Problem:\n{text}" for text in BLIND_CASES), "once, and with no answer"
    assert len(asked) == len(BLIND_CASES) + 2


async def test_an_answer_with_no_term_is_shown_and_a_prover_may_refute(judged):
    def reply(asked):
        if asked.model == "prover":
            return "```lean\nby\n  intro h\n  exact absurd (h (-3) (by decide)) (by decide)\n```"
        if "Proposed answer" in asked.prompt:
            return block("theorem claim : ∀ x : Int, x * x ≠ 9")
        return block("theorem claim (answer : Int) (x : Int) (h : x * x = 9) : x = answer")

    problems = [Problem("p", "Solve x^2 = 9.", None, ("none", "none", "3"))]
    settings = replace(BLIND, tactics=("omega",), prover="openai/prover", prover_calls=1, prover_help=False)
    found, asked, log = await judged(problems, reply, settings)
    assert found["p"] == ("refuted", "refuted", False)
    assert [each.prompt.split()[-1] for each in asked if "Proposed answer" in each.prompt] == ["none"]
    episodes = log.sql(
        "SELECT repair_episode, refuted FROM proof_attempts WHERE repair_episode NOT NULL ORDER BY 1"
    )
    # The commonest answer is tried for a proof first, and the other for a refutation.
    assert [tuple(row.values()) for row in episodes] == [
        ("p#0.1.not", True),
        ("p#1.1", False),
        ("p#1.1.not", True),
    ]
