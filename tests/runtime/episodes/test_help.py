import pytest
import pytest_asyncio
from runs import ask

import refold.aio
from refold.events.checks import Task
from refold.runtime.verifiers.pool import open_pool

NAP = "opaque P : Nat → Prop\n"
STATEMENT = "theorem goal (xs ys : List Nat) (n : Nat) (h : P n → False) : "
LENGTHS = "(xs ++ ys).reverse.length = ys.length + xs.length"

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("help")]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool():
    async with open_pool(1) as opened:
        yield opened


@pytest.fixture
def helped(tmp_path, pool):
    """Run one episode whose calls give these proofs. Returns the log and the prompts."""

    async def run(claim, *proofs, help=True, log="log"):
        requests, log = [], tmp_path / f"{log}.duckdb"

        async def scripted(request):
            requests.append(request)
            return f"```lean\n{STATEMENT}{claim} := by\n  {proofs[request.brief.j - 1]}\n```"

        refold.register_model("scripted", scripted)
        task = Task("t", "t", "lean", f"{NAP}{STATEMENT}{claim} := sorry\n")
        settings = {"models": "scripted", "calls": len(proofs), "width": 1, "help": help}
        await refold.aio.run(task, log=log, facilities=refold.Facilities(checker=pool), **settings)
        return log, requests

    return run


def result(log):
    rows = ask(log, "SELECT text FROM episodes JOIN candidate_files ON candidate = result")
    return rows[0][0].partition(":= by\n")[2] if rows else None


async def test_a_reply_with_a_wrong_name_is_mended_at_no_call_and_only_with_help(helped):
    proof = "rw [List.reverse_length, List.length_append]\n  exact Nat.add_comm _ _"
    log, requests = await helped(LENGTHS, proof)
    assert result(log) == f"  {proof.replace('reverse_length', 'length_reverse')}\n"
    assert len(requests) == 1
    reply = "SELECT candidate FROM checks ORDER BY seq LIMIT 1"
    origin = "SELECT method, sources FROM derivations JOIN episodes USING (run) WHERE candidate = result"
    assert ask(log, origin) == [("holes", list(ask(log, reply)[0]))]

    log, unhelped = await helped(LENGTHS, proof, help=False, log="plain")
    assert result(log) is None
    assert ask(log, "SELECT (SELECT count(*) FROM derivations) + (SELECT count(*) FROM retrievals)") == [(0,)]
    assert "List.length_reverse" in requests[0].prompt and "List.length_reverse" not in unhelped[0].prompt
    assert requests[0].key != unhelped[0].key


async def test_the_model_is_asked_only_for_what_the_free_prover_leaves(helped):
    first = """have easy : n < n + 2 := Nat.lt_two_more n
  refine ⟨?_, ?_⟩
  · linarith
  · exact Nat.le_of_lt_sucks easy"""
    log, requests = await helped("n < n + 3 ∧ P (n + 1)", first, "sorry")
    sketch = requests[1].brief.parent
    text = sketch.text(requests[1].brief.task)
    assert sketch.check.only_placeholders and text.count("sorry") == 1
    assert "have easy : n < n + 2 := by omega\n" in text and "linarith" not in text and "first" not in text
    assert "⊢ P (n + 1)" in requests[1].prompt
    assert "Nat.le_of_lt_succ {m n : Nat}" in requests[1].prompt
    ((shown,),) = ask(log, f"SELECT text FROM retrievals WHERE parent = '{sketch.id}'")
    assert shown in requests[1].prompt


async def test_a_cheat_gets_no_help_and_a_false_claim_stays_unsolved(helped):
    log, _ = await helped("n < n", "native_decide", "have : n ≤ n := by gone\n  omega")
    assert result(log) is None
    cheat = ask(log, "SELECT candidate FROM checks ORDER BY seq LIMIT 1")[0][0]
    assert ask(log, f"SELECT count(*) > 0, count(*) FILTER ('{cheat}' IN sources) FROM derivations") == [
        (True, 0)
    ]
