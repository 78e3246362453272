from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold import Pool, aio
from refold.events.errors import RefoldError
from refold.runtime.files.rows import Row
from refold.runtime.service.rows import COLUMNS, read_submission
from refold.runtime.service.submissions import NO_THEOREM, NOT_COMPARED

STATEMENT = "theorem t : ∀ n : Nat, n < n + 1 := by"
BENCHMARK = {"name": "t", "header": "open Nat\n", "formal_statement": STATEMENT + "\n"}
TASK = f"{STATEMENT}\n  sorry\n"
RIGHT = f"{STATEMENT}\n  intro n\n  omega\n"
WEAKER = "theorem t : True := trivial\n"
TWO = RIGHT + "theorem u : 1 = 2 := sorry\n"

CASES = [
    ({"task": TASK, "code": RIGHT}, "solved"),
    ({"task": TASK, "code": WEAKER}, "rejected"),
    ({"text": TASK, "code": WEAKER}, "rejected"),
    ({"task": TASK, "proof": "by intro n; omega"}, "solved"),
    ({"task": TASK + "theorem u : 1 = 2 := sorry\n", "code": TWO, "required": "t"}, "solved"),
    (BENCHMARK | {"proof": "  intro n\n  omega"}, "solved"),
    (BENCHMARK | {"proof": "\n    intro n\n    omega\n"}, "solved"),
    (BENCHMARK | {"proof": "intro n\n  omega"}, "solved"),
    (BENCHMARK | {"proof": "-- easy\nintro n\nhave : n = n := by\n  rfl\nomega"}, "solved"),
    (BENCHMARK | {"proof": " by\n  intro n\n  omega"}, "solved"),
    (BENCHMARK | {"proof": RIGHT}, "solved"),
    (BENCHMARK | {"proof": "  rfl"}, "failed"),
    (BENCHMARK | {"proof": None}, "failed"),
    (BENCHMARK | {"full_code": "open Nat\n" + RIGHT}, "solved"),
    (BENCHMARK | {"full_code": RIGHT}, "solved"),
    (BENCHMARK | {"full_code": WEAKER}, "rejected"),
    ({"lean4_code": TASK, "full_code": RIGHT}, "solved"),
    ({"code": WEAKER}, "solved"),
    ({"code": ""}, "rejected"),
    ({"code": TWO}, "rejected"),
    ({"code": TWO, "required": ["t"]}, "solved"),
    ({"code": "axiom a : False\ntheorem t : False := a"}, "rejected"),
    ({"code": "theorem t : 2 + 2 = 4 := by native_decide"}, "rejected"),
    ({"custom_id": 3, "proof": "theorem t : 1 = 2 := rfl"}, "failed"),
    ({"code": "import Nowhere\n" + WEAKER}, "failed"),
]


async def test_each_form_of_row_gets_its_verdict_from_lean(tmp_path):
    results = list(await aio.check_rows([row for row, _ in CASES], log=tmp_path / "log"))
    wrong = [
        (row, each) for (row, verdict), each in zip(CASES, results, strict=True) if each.verdict != verdict
    ]
    assert wrong == []
    by_code = {
        row["code"]: each for (row, _), each in zip(CASES, results, strict=True) if row.keys() == {"code"}
    }
    assert (by_code[WEAKER].reasons, by_code[WEAKER].statement_compared) == ((NOT_COMPARED,), False)
    assert by_code[""].reasons == (NO_THEOREM,)
    assert (results[0].reasons, results[0].statement_compared) == ((), True)


def test_code_cannot_choose_its_own_language():
    row = Row(Path("t"), 1, "t:1", {"code": "method M() ensures true {}"})
    assert read_submission(row, None).task.language == "lean"


VALUES = st.none() | st.integers() | st.text(max_size=9) | st.sampled_from([TASK, STATEMENT, ["t"], {}])


@pytest.mark.parametrize("key", ["code", "proof"])
@given(values=st.dictionaries(st.sampled_from(COLUMNS), VALUES, max_size=4), code=VALUES)
def test_any_row_gives_a_submission_or_a_clear_error(key, values, code):
    try:
        assert read_submission(Row(Path("t"), 1, "t:1", values | {key: code}), None).task.id
    except RefoldError as error:
        assert str(error).startswith("t:1: ")


async def test_a_candidate_cannot_pass_itself_off_as_the_users_own_file(tmp_path):
    (tmp_path / "Empty.lean").write_text("")
    code = "#eval IO.println 1\n" + WEAKER
    (tmp_path / "Own.lean").write_text(code)
    async with Pool(1) as pool:
        assert (await aio.check(tmp_path / "Empty.lean", code, pool=pool))[0].verdict == "rejected"
        assert (await aio.check(tmp_path / "Own.lean", pool=pool))[0].verdict == "solved"
