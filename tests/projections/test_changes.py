import re

from hypothesis import given, settings
from hypothesis import strategies as st

from refold.projections.changes import Splice, difference, paragraph


def patched(text, diff):
    """Apply hunks by their line numbers, and require what they say is there."""
    old, new, done = text.removesuffix("\n").split("\n"), [], 0
    for line in diff.split("\n") if diff else ():
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            new, done = new + old[done:start], start
            continue
        if line[0] != "+":
            assert old[done] == line[1:]
            done += 1
        if line[0] != "-":
            new.append(line[1:])
    return "\n".join(new + old[done:])


@st.composite
def edits(draw):
    file = (
        "".join(draw(st.lists(st.sampled_from(["a\n", "bb\n", "\n", "@@ -1\n", "é"]), max_size=40))) + "end\n"
    )

    def splice():
        start, end = sorted(draw(st.integers(0, len(file) - 2)) for _ in range(2))
        return Splice(start, end, draw(st.text("ab\n+-", max_size=8)))

    return file, splice() if draw(st.booleans()) else None, splice()


@settings(max_examples=300)
@given(edits())
def test_a_diff_turns_the_parents_whole_file_into_the_childs(edit):
    file, parent, child = edit
    before = parent.applied(file) if parent else file
    assert patched(before, difference(file, parent, child)) + "\n" == child.applied(file)


def test_a_diff_far_down_a_crlf_file_has_its_lines_and_numbers():
    file = "".join(f"line {n}\r\n" for n in range(1, 1001))
    start = file.index("500")
    assert difference(file, None, Splice(start, start + 3, "five hundred")).split("\n") == [
        "@@ -497,7 +497,7 @@",
        *(f" line {n}" for n in (497, 498, 499)),
        "-line 500",
        "+line five hundred",
        *(f" line {n}" for n in (501, 502, 503)),
    ]


def test_an_excerpt_stops_at_blank_lines_and_at_the_files_ends():
    file = "a\n\nb\nc\nd\n\ne\n"
    assert paragraph(file, 4) == (3, "b\nc\nd")
    assert paragraph(file, 0) == (1, "a")
    assert paragraph(file, 99) == (7, "e")
