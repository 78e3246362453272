import os
import sys

from mcp import Client, StdioServerParameters

FILE = """theorem both (p q : Prop) (hp : p) (hq : q) : p ∧ q := by
  constructor
  · exact hp
  · exact hq

theorem open_one (a b : Nat) : a + b = b + a := by
  sorry
"""


async def test_an_agent_finds_tries_and_repairs_a_proof_within_its_folder(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / "A.lean").write_text(FILE)
    (tmp_path / "Outside.lean").write_text(FILE)
    (root / "Link.lean").symlink_to(tmp_path / "Outside.lean")
    command = ["-P", "-m", "refold.cli", "mcp", str(root), "--workers", "1"]
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    ) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["check", "try_proofs", "goals", "search_lemmas", "repair"]
        assert tools[1].input_schema["required"] == ["path", "declaration", "proofs"]

        assert (await call("check", path="A.lean"))["verdict"] == "rejected"
        assert (await call("check", code="theorem t : 1 = 1 := rfl"))["verdict"] == "solved"
        weaker = FILE.replace("b + a", "a + b").replace("sorry", "rfl")
        assert (await call("check", path="A.lean", code=weaker))["verdict"] == "rejected"

        (place,) = (await call("goals", path="A.lean"))["places"]
        assert (place["line"], place["goals"][0].splitlines()[-1]) == (7, "⊢ a + b = b + a")
        (place,) = (await call("goals", path="A.lean", line=3))["places"]
        assert [goal.splitlines()[-1] for goal in place["goals"]] == ["⊢ p"]
        (place,) = (await call("goals", path="A.lean", line=3, column=2))["places"]
        assert len(place["goals"]) == 2

        lemma, *_ = (await call("search_lemmas", query="Nat.add_comm", path="A.lean"))["lemmas"]
        assert "n + m = m + n" in lemma["signature"]
        tried = await call(
            "try_proofs", path="A.lean", declaration="open_one", proofs=["rfl", f"{lemma['name']} a b"]
        )
        assert [each["verdict"] for each in tried["results"]] == ["failed", "solved"]

        for path in ("../Outside.lean", str(tmp_path / "Outside.lean"), "Link.lean"):
            assert "is outside" in await call("repair", path=path, write=True)
        assert "No such file" in await call("check", path="B.lean")

        assert "-  sorry" in (await call("repair", path="A.lean"))["diff"]
        assert (root / "A.lean").read_text() == FILE
        assert (await call("repair", path="A.lean", write=True))["repaired"] == 1
        assert (await call("check", path="A.lean"))["verdict"] == "solved"
    assert (tmp_path / "Outside.lean").read_text() == FILE
