from hypothesis import given
from hypothesis import strategies as st

from refold.runtime.repair.ordering import imported_modules
from refold.runtime.repair.upgrading.imports import replaced, with_import
from refold.runtime.verifiers.lean.text.header import read_header

BODY = "/-! import Doc -/\ndef x := 1\n"


@st.composite
def files(draw):
    modules = draw(st.lists(st.sampled_from(["A", "A.B", "C.«d e»"]), unique=True))
    is_module = draw(st.booleans())
    lines = [draw(st.sampled_from(["", "/- import Licence -/"])), "module" * is_module]
    for each in modules:
        before = draw(st.sampled_from(["import", "public import", "meta import"][: 1 + 2 * is_module]))
        lines.append(f"{before} {each}{draw(st.sampled_from(['', ' -- why']))}")
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    return modules, "\n".join([*lines, BODY]).replace("\n", newline), newline


def modules_of(text):
    return [each.module for each in read_header(text).imports]


@given(files())
def test_an_import_is_added_last_and_nothing_else_changes(file):
    modules, text, newline = file
    new = with_import(text, "New")
    assert modules_of(new) == [*modules, "New"]
    assert read_header(new).imports[-1].public
    assert new.endswith(BODY.replace("\n", newline))
    assert new.count(newline) == new.count("\n")


@given(files(), st.lists(st.sampled_from(["X", "Y"]), unique=True))
def test_an_import_gives_way_to_its_successors(file, successors):
    modules, text, newline = file
    for token in imported_modules(text):
        at = modules.index(token.text)
        new = replaced(text, token, successors)
        assert modules_of(new) == [*modules[:at], *successors, *modules[at + 1 :]]
        assert new.endswith(BODY.replace("\n", newline))
