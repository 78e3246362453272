from hypothesis import given
from hypothesis import strategies as st

from refold.events.base import digest
from refold.events.checks import Task
from refold.events.files import FileListed, Fix
from refold.runtime.repair.annotations import annotations
from refold.runtime.repair.results import result_of
from refold.runtime.repair.source import Source
from refold.runtime.repair.state import FileState


class Recording:
    def __init__(self):
        self.events, self.texts = [], {}

    def post(self, _, event):
        self.events.append(event)

    def store(self, text):
        self.texts[digest(text)] = text
        return digest(text)


def listed(text, name="A.lean"):
    return FileState.listed(FileListed(name, "", Task("A", "A", "lean", "")), text)


@given(st.lists(st.sampled_from(["stays", "goes", "grows", "changes"]), max_size=8), st.integers(0, 8))
def test_a_command_keeps_its_line_through_edits_and_withdrawals_and_the_log_gives_the_same_text(fates, kept):
    commands = [f"theorem t{n}\n" for n in range(len(fates))]
    log, versions, at = Recording(), ["".join(commands)], 0
    source = Source(listed(versions[0]), log)
    for line, (old, fate) in enumerate(zip(commands, fates, strict=True), 1):
        assert source.state.original_line(at) == line
        new = {"stays": old, "goes": "", "grows": f"{old}  more\n", "changes": f"@[simp] {old}"}[fate]
        if new != old:
            versions.append(versions[-1][:at] + new + versions[-1][at + len(old) :])
            source.keep(versions[-1], ("t",), (line,), Fix(), at)
        at += len(new)
    source.withdraw("why", kept)
    replayed = listed(versions[0])
    for event in log.events:
        replayed.apply(event, log.texts.__getitem__)
    assert replayed == source.state
    assert replayed.text == versions[: kept + 1][-1]


def test_annotations_give_paths_from_the_repository_and_keep_text_as_text(tmp_path):
    (tmp_path / ".git").mkdir()
    source = Source(listed("a\nb\n", "x,y.lean"), Recording())
    source.keep("c\nb\n", ("f",), (1,), Fix(changes=("`a` is now `c`",), review=True))
    source.leave("100%\n::error::forged", "t", 2)
    assert list(annotations(result_of("r1", str(tmp_path / "p"), [source.state]))) == [
        "::warning file=p/x%2Cy.lean,line=1,title=review f::`a` is now `c`",
        "::error file=p/x%2Cy.lean,line=2,title=left t::100%25%0A::error::forged",
    ]
