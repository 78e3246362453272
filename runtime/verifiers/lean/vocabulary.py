"""The words that a task's imports give Lean. They stand in, under plain `lean`, for a worker's parse."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from refold.events.base import Record, digest
from refold.runtime.files.text import cache_folder
from refold.runtime.verifiers.lean.boundaries import KEYWORDS, MODIFIERS
from refold.runtime.verifiers.lean.report import Note, Question
from refold.runtime.verifiers.lean.screening import (
    LIBRARY_TACTICS,
    may_be_read_otherwise,
    option_objections,
    unread_parts,
)
from refold.runtime.verifiers.lean.text.outline import outline
from refold.runtime.verifiers.lean.text.tokens import components, tokenize, words
from refold.runtime.verifiers.lean.toolchain import Toolchain

_QUERY = (Path(__file__).parent / "Vocabulary.lean").read_text(encoding="utf-8")
_KNOWN = KEYWORDS | MODIFIERS | {"lemma", "deriving", "@[", "/--", "/-!"}  # the outline deals with these


class Vocabulary(Record, frozen=True):
    commands: Sequence[str] = ()
    tactics: Sequence[str] = LIBRARY_TACTICS
    configurable: Sequence[str] = ()


def vocabulary_query(source: str) -> str:
    modules = [command.lexed[-1].text for command in outline(source) if command.kind == "import"]
    others = (module for module in modules if components(module)[:1] not in (["Init"], ["Lean"]))
    return "".join(f"import {module}\n" for module in ("Lean", *others)) + _QUERY


def read_vocabulary(notes: Iterable[Note]) -> Vocabulary:
    """From Lean's answer to the query, if it gave one."""
    answers = [note.message.split() for note in notes if note.severity == "info"]
    return Vocabulary(*answers) if len(answers) == len(Vocabulary.__struct_fields__) else Vocabulary()


def recalled(toolchain: Toolchain, query: str) -> Vocabulary | None:
    try:
        return msgspec.json.decode(_record(toolchain, query).read_bytes(), type=Vocabulary)
    except (OSError, msgspec.DecodeError):
        return None


def remember(toolchain: Toolchain, query: str, vocabulary: Vocabulary) -> None:
    """Only a toolchain's own words are kept for later runs: a library may be built again."""
    if query == vocabulary_query("") and vocabulary.commands:
        record = _record(toolchain, query)
        with suppress(OSError):  # a record that is missing or cut short is only asked for again
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_bytes(msgspec.json.encode(vocabulary))


def _record(toolchain: Toolchain, query: str) -> Path:
    return cache_folder() / "vocabularies" / toolchain.version / digest(str(toolchain.prefix), query)[:16]


def foreign_words(question: Question, imported: Vocabulary) -> Iterator[str]:
    """Why the untrusted text may not be elaborated, where a worker would tell from Lean's parse."""
    edit, own = question.edit, _declared(question.edit.source)
    commands = {*imported.commands, *own.commands} - _KNOWN
    tactics = {*imported.tactics, *own.tactics}.intersection(LIBRARY_TACTICS)
    configurable = {word for word in (*imported.configurable, *own.configurable) if word[0].isalpha()}
    runs_docs = "doc.verso" in edit.source or any("doc.verso" in name for name, _ in question.setting.options)
    for start, end in edit.untrusted:
        text = edit.text[start:end]
        yield from (f"adds the command `{word}`; only lemmas may be added" for word in _uses(text, commands))
        yield from (f"uses `{word}`, which is not allowed" for word in _uses(text, tactics))
        yield from option_objections(list(tokenize(text)), configurable)
        if runs_docs and ("/--" in text or "/-!" in text):
            yield "adds a doc comment, which this project runs as code"


def _declared(source: str) -> Vocabulary:
    """The same for the task's own syntax, going by the first string of each declaration."""
    commands: list[str] = []
    tactics: list[str] = []
    configurable: list[str] = []
    for command in outline(source):
        if command.kind in ("syntax", "macro", "elab"):
            said = words(command.lexed)
            first = next((token.text[1:-1].split() for token in command.lexed if token.kind == "string"), [])
            (commands if (":", "command") in pairwise(said) else tactics).extend(first)
            if any(word.lower().endswith("config") for word in said):
                configurable += first
    return Vocabulary(commands, tactics, configurable)


def _uses(text: str, keywords: Collection[str]) -> Iterator[str]:
    tokens = list(tokenize(text))
    names = {token.text for token in tokens if token.kind == "name"}
    is_unclear = may_be_read_otherwise(text)
    unread = " ".join(unread_parts(text)) if is_unclear else ""
    for word in sorted(keyword for keyword in keywords if keyword in text):
        # Only a name has to end where one of our tokens does.
        is_name = [token.kind for token in tokenize(word)] == ["name"]
        begins = (text.startswith(word, token.start) for token in tokens)
        if word in unread or (word in names if is_name else any(begins)):
            yield word
