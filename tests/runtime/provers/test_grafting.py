import pytest

from refold.events.checks import Limits, Task
from refold.runtime.episodes.help.base import Round
from refold.runtime.models.base import Attempt
from refold.runtime.provers.dafny.grafting import derive
from refold.runtime.provers.dafny.transplant import transplant
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.pool import open_pool

FOR = """\
method Total(s: seq<int>) returns (t: int)
  ensures t == Sum(s)
{
  t := 0;
  for i := 0 to |s|
  {
    t := t + s[i];
  }
}
"""
AS_WHILE = """\
lemma Step(s: seq<int>) { }
lemma Cheat() ensures false { assume false; }
method Total(s: seq<int>) returns (t: int)
  requires |s| > 0
  ensures t == Sum(s)
{
  t := 0;
  var k := 0;
  while k < |s|
    invariant t == Sum(s[..k])
    decreases |s| - k
  {
    Step(s[..k]);
    assume false;
    t := s[k] + t;
    k := k + 1;
  }
  assert s[..|s|] == s;
  print t;
}
"""
GRAFTED = """\
lemma Step(s: seq<int>) { }

method Total(s: seq<int>) returns (t: int)
  ensures t == Sum(s)
{
  t := 0;
  for i := 0 to |s|
    invariant t == Sum(s[..i])
  {
    Step(s[..i]);
    t := t + s[i];
  }
  assert s[..|s|] == s;
}
"""


def grafted(*replies):
    text = transplant(Program(FOR), ["Total"], [Program(reply) for reply in replies])
    assert not review(Program(FOR), Program(text)).reasons
    return text


def test_the_hints_of_a_while_loop_go_on_the_tasks_for_loop_and_nothing_else_does():
    assert grafted(AS_WHILE) == GRAFTED
    assert grafted(AS_WHILE, AS_WHILE) == GRAFTED


def test_the_invariants_of_a_reply_that_does_not_parse_are_kept():
    reply = FOR.replace("for i := 0 to |s|\n  {", "for i in 0..|s| {\n    loop invariant t == Sum(s[..i]);")
    assert "  for i := 0 to |s|\n    invariant t == Sum(s[..i])\n  {" in grafted(reply)


def test_what_a_reply_asserts_around_a_loop_stands_for_the_invariants_that_it_lacks():
    reply = FOR.replace("s[i];", "s[i];\n    assert t >= Sum(s[..i]);").replace("0;", "0; assert t <= 0;", 1)
    assert "    invariant t <= 0\n    invariant t >= Sum(s[..i])\n  {" in grafted(reply)


TWO_SUMS = """\
method M(n: nat) returns (a: int, b: int)
  ensures a == 2 * n && b == 3 * n
{
  var i := 0; a, b := 0, 0;
  while i < n HINTS
  { i := i + 1; a := a + 2; b := b + 3; }
}
"""


@pytest.mark.needs("dafny")
async def test_refuted_hints_are_dropped_and_siblings_are_pooled():
    task = Task("t", "t", "dafny", TWO_SUMS.replace("HINTS", ""), ("M",))
    refused = TWO_SUMS.replace("HINTS", "invariant a == 2 * i && a > 0").replace("a + 2", "2 + a")
    claims = ("0 <= i < n", "1 <= i", "b == 3 * i", "nowhere > 0")
    failing = TWO_SUMS.replace("HINTS", " ".join(f"invariant {claim}" for claim in claims))
    made = []
    async with open_pool(1) as pool:

        async def check(text, method="reply", sources=()):
            made.append((method, len(sources)))
            return Attempt(text, 0, len(task.text), text, await pool.check(task, text, Limits()))

        replies = (await check(refused), await check(failing))
        first, second = await derive(Round(task, replies, (), check))
    assert [reply.check.verdict for reply in replies] == ["rejected", "failed"]
    assert (first.check.verdict, made[-1]) == ("solved", ("pooled graft", 2))
    assert "nowhere" not in second.replacement and second.check.verdict == "failed"
    assert "a := a + 2" in first.replacement and "a > 0" not in first.replacement
    assert "invariant i <= n" in first.replacement and "invariant 1 <= i + 1" in first.replacement
