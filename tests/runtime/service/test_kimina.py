from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from refold.events.checks import Check, Diagnostic, Limits, Stage, Verdict
from refold.runtime.service.kimina import CheckRequest, Snippet
from refold.runtime.service.submissions import Attempt

DIAGNOSTICS = st.builds(
    Diagnostic, line=st.integers(0, 3), column=st.integers(0, 3), goals=st.sampled_from([(), ("⊢ p",)])
)


@given(st.sampled_from(get_args(Verdict)), st.lists(st.text(), max_size=2), st.lists(DIAGNOSTICS, max_size=3))
def test_a_reply_is_free_of_errors_exactly_when_the_proof_is_solved(verdict, reasons, diagnostics):
    request = CheckRequest([Snippet("a", "sorry\n  sorry")])
    check = Check(verdict, Stage.UNCHECKED, tuple(reasons), tuple(diagnostics))
    result = request.result(Attempt(request.submissions(None)[0], check), Limits())
    assert ("error" in result) != ("response" in result)
    response = result.get("response", {})
    has_error = "error" in result or any(each["severity"] == "error" for each in response.get("messages", ()))
    assert has_error == (verdict != "solved")
    assert has_error or "sorries" not in response
