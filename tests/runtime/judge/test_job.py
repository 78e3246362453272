"""The model-driven path: a loopback server plays the models, and Lean is real."""

import os
import time
from collections import Counter

import anyio
import pytest
from loopback import Loopback, Say
from msgspec.structs import replace

import refold
from refold.analysis.judging.decisions import Certificate
from refold.analysis.judging.evidence import run_evidence
from refold.analysis.judging.judgment import judgment
from refold.analysis.judging.regimes import Target
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.events.judging import JudgeSettings
from refold.events.reader import open_reader
from refold.events.runs import Caps, Sampling
from refold.projections.judging import Refold
from refold.runtime.judge.certifying import record_decisions
from refold.runtime.judge.claims import ClaimChecker
from refold.runtime.judge.job import judge
from refold.runtime.judge.problems import Problem
from refold.runtime.judge.statements import Claim
from refold.runtime.runs.jobs import resume
from refold.runtime.verifiers.lean.toolchain import find_toolchain
from refold.runtime.verifiers.lean.verifier import LeanVerifier
from refold.runtime.verifiers.lean.worker import Worker
from refold.runtime.verifiers.pool import open_pool

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("judging")]

FORMALIZING = JudgeSettings(formalizer="openai/formalizer", statements=1, per_answer=True)


def theorem(statement, proof="by sorry", before=""):
    return f"Here it is.\n```lean\n{before}\ntheorem mine {statement} := {proof}\n```"


def formalizer(replies):
    """`replies` has, for each problem, its reply and then any reply to a request for a repair."""

    def answer(asked):
        problem, proposed = asked.prompt.split("\n")[1], asked.prompt.split("\n")[4]
        script = replies[problem]
        return script[-1 if "not accepted" in asked.prompt else 0].replace("ANSWER", proposed)

    return answer


def rows(log, query):
    with open_reader(log) as reader:
        return reader.connection.execute(query).fetchall()


async def test_each_kind_of_statement_gets_its_due(tmp_path, monkeypatch, warm):
    log, marker = tmp_path / "log.duckdb", tmp_path / "ran"
    write = f'IO.FS.writeFile "{marker}" ""'
    faithful = "(x : Int) (h : 2 * x + 3 = 17) : x = ANSWER"
    false = "(x : Int) : x = ANSWER"
    scripts = {
        "faithful": [theorem(faithful, before="import Mathlib\nopen Nat")],
        "repeats its answer": [theorem("(x : Int) (h : 7 * x = 49) : x = ANSWER")],
        "assumes its answer": [theorem("(x : Int) (h : x = ANSWER) : x = ANSWER")],
        "repaired": [theorem(faithful.replace("Int", "ℤ")), theorem(faithful)],
        "ill-typed": [theorem(": seven = ANSWER")],
        "vacuous": [theorem("(x : Int) (h : x > 5) (g : x < 3) : x = ANSWER")],
        "trivial": [theorem(": (ANSWER : Nat) = ANSWER")],
        "irrelevant": [theorem(": (2 + 2 : Nat) = 4")],
        "conflicting": [theorem(": (ANSWER * ANSWER + 77 : Nat) = 18 * ANSWER")],
        "runs code": [theorem(f": (by_elab do {write}; pure (Lean.mkNatLit 7)) = ANSWER")],
        "runs a tactic": [theorem(f": (by run_tac ({write} : IO Unit); exact 7 : Nat) = ANSWER")],
        "adds commands": [theorem(false, "cheat.elim", f"#eval {write}\naxiom cheat : False")],
        "brings a proof": [theorem(false, f"by sorry\n#eval {write}")],
        "holds a hole": [theorem(": (sorry : Nat) = ANSWER")],
        "declines": ["I cannot do that."],
    }
    problems = [Problem(name, name, "7", ("7", "7", "14/2", "11")) for name in scripts]
    with Loopback(formalizer(scripts)).patch(monkeypatch) as server:
        found, outcome = await judge(problems, log, FORMALIZING, facilities=warm)
    assert outcome.complete
    assert not marker.exists()
    statuses = "SELECT problem, list(status ORDER BY rank), bool_or(flagged) FROM answer_classes GROUP BY ALL"
    assert {name: (*status, flagged) for name, status, flagged in rows(log, statuses)} == {
        "faithful": ("proved", "refuted", False),
        "repeats its answer": ("proved", "refuted", False),
        "assumes its answer": ("typechecked", "typechecked", True),
        "repaired": ("proved", "refuted", False),
        "ill-typed": ("illtyped", "illtyped", False),
        "vacuous": ("typechecked", "typechecked", True),
        "trivial": ("typechecked", "typechecked", True),
        "irrelevant": ("typechecked", "typechecked", True),
        "conflicting": ("proved", "proved", False),
        "runs code": ("illtyped", "illtyped", False),
        "runs a tactic": ("illtyped", "illtyped", False),
        "adds commands": ("typechecked", "typechecked", False),
        "brings a proof": ("typechecked", "typechecked", False),
        "holds a hole": ("illtyped", "illtyped", False),
        "declines": ("unformalized", "unformalized", False),
    }
    assert set(rows(log, "SELECT problem, probe FROM probes WHERE holds AND probe <> 'rival'")) == {
        ("vacuous", "vacuous"),
        ("assumes its answer", "circular"),
        ("trivial", "circular"),
        ("trivial", "trivial"),
        ("irrelevant", "trivial"),
        ("conflicting", "trivial"),
    }
    refused = rows(
        log, "SELECT DISTINCT problem FROM statements WHERE detail LIKE '%runs code%' ORDER BY ALL"
    )
    assert refused == [("runs a tactic",), ("runs code",)]
    selected = {name for name, seen in found.diagnostics.items() if seen.selected}
    assert selected == {"faithful", "repeats its answer", "repaired"}
    assert found.abstentions["conflict: rival answers are proved"] == 1
    assert Counter("not accepted" in asked.prompt for asked in server.asked) == {False: 30, True: 10}
    with open_reader(log) as reader:
        as_in_the_paper = run_evidence(reader, refold=Refold(keep_flagged=True))
    assert sum(len(each.proved) > 1 for each in as_in_the_paper.observations) == 5


async def test_a_tight_cap_is_spent_on_problems_that_finish(tmp_path, monkeypatch, warm):
    problems = [Problem(f"p{number}", f"Riddle {number}", "7") for number in range(30)]
    settings = JudgeSettings(model="openai/solver", samples=4)
    with Loopback(r"\boxed{7}").patch(monkeypatch):
        found, _ = await judge(
            problems, tmp_path / "log.duckdb", settings, caps=Caps(calls=22), facilities=warm
        )
    assert found.unfinished == 30 - 22 // 4
    assert rows(tmp_path / "log.duckdb", "SELECT count(DISTINCT episode) FROM calls") == [(6,)]


async def test_sampling_stops_early_and_a_resume_pays_once_and_goes_on_deciding(tmp_path, monkeypatch, warm):
    log, asked_for = tmp_path / "log.duckdb", Counter()

    def answer(asked):
        with server.lock:
            asked_for[asked.prompt] += 1
            number = asked_for[asked.prompt]
        return {"sure": "7", "slips": "7" if number > 1 else "8", "torn": str(number % 2)}[asked.prompt]

    problems = [Problem(text, text) for text in ("sure", "slips", "torn")]
    sampling = Sampling(temperature=0.7, top_p=0.95, reasoning_effort="low")
    settings = JudgeSettings(model="openai/solver", samples=12, stop_early=True, sampling=sampling)
    with Loopback(answer).patch(monkeypatch) as server:
        _, outcome = await judge(problems, log, settings, caps=Caps(calls=9), facilities=warm)
        assert not outcome.complete
        with open_reader(log) as reader:
            made = run_evidence(reader)
        certificate = Certificate("votes", (0.9,), Target(), 19, 0, 0.15, made.pipeline, made.refold, 12)
        await record_decisions(log, judgment(made, certificate), fallback=False)
        await resume(log, caps=Caps(calls=99), facilities=warm)
    decided = dict(rows(log, "SELECT problem, outcome FROM decisions"))
    assert decided == {"sure": "accepted", "slips": "abstained", "torn": "abstained"}
    assert asked_for == {"sure": 4, "slips": 7, "torn": 12}
    assert "temperature" not in server.asked[0].body, "a model that reasons would reject it"


async def test_a_capped_run_resumes_without_paying_or_checking_twice(tmp_path, monkeypatch, warm):
    log = tmp_path / "log.duckdb"
    settings = replace(FORMALIZING, model="openai/solver", samples=4, statements=2)
    drafts = formalizer({name: [theorem(": (3 + 4 : Nat) = ANSWER")] for name in "ab"})
    solutions = [
        r"<think>\boxed{1}</think>\boxed{7}",
        r"\boxed{7.0}",
        r"\boxed{8}",
        Say(r"\boxed{9}", stop="length"),
    ]
    asked_for = Counter()

    def answer(asked):
        if asked.model != "solver":
            return drafts(asked)
        with server.lock:
            asked_for[asked.prompt] += 1
            return solutions[asked_for[asked.prompt] - 1]

    problems = [Problem(name, name, "secret gold") for name in "ab"]
    with Loopback(answer).patch(monkeypatch) as server:
        facilities = replace(warm, in_flight=1)
        found, outcome = await judge(problems, log, settings, caps=Caps(calls=6), facilities=facilities)
        assert (outcome.complete, found.unfinished, len(server.asked)) == (False, 2, 6)
        assert not (await resume(log, caps=Caps(calls=9), facilities=facilities)).complete
        assert (await resume(log, caps=Caps(calls=99), facilities=facilities)).complete
    assert len(server.asked) == 2 * (4 + 1 + 2)  # the proved class needs one draft of its two
    assert "secret" not in str([asked.body for asked in server.asked])
    assert (server.asked[0].body["temperature"], server.asked[0].body["top_p"]) == (0.7, 0.95)
    assert rows(log, "SELECT count(*) FROM proof_attempts GROUP BY problem") == [(2,), (2,)]
    assert rows(log, "SELECT DISTINCT selected, c_typ, c_prf, margin FROM coverage") == [
        ("7", 0.75, 0.5, 0.25)
    ]


async def test_a_repair_episode_proves_what_the_tactics_cannot(tmp_path, monkeypatch, warm):
    log = tmp_path / "log.duckdb"
    stated = formalizer({"root": [theorem(": ∃ n : Nat, n * n = 144 ∧ n = ANSWER")]})
    proofs = iter(["by\n  sorry", "by\n  exact ⟨12, by native_decide⟩", "by\n  exact ⟨12, by decide⟩"])
    settings = replace(
        FORMALIZING, tactics=("omega",), prover="openai/prover", prover_calls=3, prover_help=False
    )

    def answer(asked):
        return f"```lean\n{next(proofs)}\n```" if asked.model == "prover" else stated(asked)

    with Loopback(answer).patch(monkeypatch):
        _, outcome = await judge(
            [Problem("root", "root", "12", ("12",))], log, settings, caps=Caps(calls=3), facilities=warm
        )
        assert not outcome.complete
        assert (await resume(log, caps=Caps(calls=9), facilities=warm)).complete
    assert rows(log, "SELECT selected, correct, flagged FROM coverage") == [("12", True, False)]
    assert rows(log, "SELECT verdict FROM checks ORDER BY seq") == [("rejected",), ("rejected",), ("solved",)]
    assert rows(log, "SELECT count(*), bool_and(solved) FROM episodes") == [(1, True)]


async def test_a_projects_mathlib_is_imported(tmp_path, monkeypatch):
    """The project stands in for Mathlib, with one of its names."""
    (tmp_path / "lakefile.toml").write_text('name = "mathlib"\n[[lean_lib]]\nname = "Mathlib"\n')
    (tmp_path / "Mathlib.lean").write_text('notation "ℕ" => Nat\n')
    toolchain = await find_toolchain()
    build = [toolchain.program("lake"), "build", "Mathlib"]
    await anyio.run_process(build, cwd=tmp_path, env=os.environ | toolchain.environment)
    settings = replace(FORMALIZING, project=str(tmp_path), tactics=("omega",))
    with Loopback(theorem("(n : ℕ) (h : n + 1 = 3) : n = 2")).patch(monkeypatch) as server:
        found, _ = await judge([Problem("p", "p", None, ("2",))], tmp_path / "log.duckdb", settings)
    assert found.diagnostics["p"].selected == "2"
    assert "Mathlib is imported" in server.asked[0].system


async def test_a_tactic_is_not_charged_for_the_start_of_its_worker(monkeypatch):
    start, ready = Worker.start, []

    async def start_slowly(*arguments):
        await anyio.sleep(0.5)
        ready.append(time.monotonic())
        return await start(*arguments)

    monkeypatch.setattr(Worker, "start", start_slowly)
    async with open_pool(1) as pool:
        claims = ClaimChecker(pool, JudgeSettings(limits=Limits(seconds=120)))
        check, seconds = await claims.check(claims.file(Claim(": 1 < 2"), "decide"))
        assert check.verdict == "solved"
        assert 0 < seconds < time.monotonic() - ready[0]


async def test_a_certificate_does_not_cover_a_problem_with_fewer_samples(tmp_path, warm):
    def problem(n, samples):
        return Problem(f"p{n}", f"What is ${n} + 1$?", str(n + 1), (str(n + 1),) * samples)

    log = tmp_path / "log.duckdb"
    await judge([problem(n, 4) for n in range(35)], log, JudgeSettings(), facilities=warm)
    certificate = refold.Log(log).certify().certificates["covcal"]
    new = [problem(100, 4), problem(101, 1)]
    found, _ = await judge(new, log, JudgeSettings(), certificate=certificate, facilities=warm)
    assert [(each.outcome, each.reason) for each in found.decisions] == [
        ("accepted", ""),
        ("abstained", "fewer than the 4 samples that the certificate holds for"),
    ]


async def test_a_slow_proof_is_a_timeout_and_stays_typed(tmp_path, monkeypatch):
    check, examine = LeanVerifier.check, LeanVerifier.examine

    def hurry_only_the_sleeper(lean, task, file, limits):
        return check(lean, task, file, Limits() if "trivial" in file else limits)

    monkeypatch.setattr(LeanVerifier, "check", hurry_only_the_sleeper)
    monkeypatch.setattr(LeanVerifier, "examine", lambda lean, task, _: examine(lean, task, Limits()))
    settings = JudgeSettings(tactics=("sleep 600000",), limits=Limits(seconds=2))
    found, _ = await judge([Problem("p", "Compute 1 + 1.", None, ("2",))], tmp_path / "log.duckdb", settings)
    assert (found.diagnostics["p"].c_typ, found.abstentions) == (1, {"the proofs ran out of time": 1})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (replace(FORMALIZING, tactics=("no_such_tactic",)), "does not accept the tactics"),
        (replace(FORMALIZING, samples=0), "samples"),
        (JudgeSettings(formalizer="tactics"), "only be the --prover"),
        (JudgeSettings(formalizer="gpt"), "unknown model"),
    ],
)
async def test_bad_settings_are_refused_before_any_call(tmp_path, monkeypatch, settings, message, warm):
    with Loopback("").patch(monkeypatch) as server, pytest.raises(RefoldError, match=message):
        await judge([Problem("p", "p", None, ("2",))], tmp_path / "log.duckdb", settings, facilities=warm)
    assert server.asked == []
