"""The commands that a task's libraries add. Plain `lean` would run one that follows a proof."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from refold.runtime.verifiers.lean.boundaries import KEYWORDS, MODIFIERS
from refold.runtime.verifiers.lean.outline import outline
from refold.runtime.verifiers.lean.report import Question
from refold.runtime.verifiers.lean.screening import may_be_read_otherwise, unread_parts
from refold.runtime.verifiers.lean.tokens import components, tokenize, words

_QUERY = (Path(__file__).parent / "Vocabulary.lean").read_text(encoding="utf-8")
_KNOWN = KEYWORDS | MODIFIERS | {"lemma"}


def vocabulary_query(source: str) -> str:
    """A file whose messages are the command words of a task's imports. Empty if it imports only `Init`."""
    modules = [command.lexed[-1].text for command in outline(source) if command.kind == "import"]
    if all(components(module)[:1] == ["Init"] for module in modules):
        return ""
    return "".join(f"import {module}\n" for module in ("Lean", *modules)) + _QUERY


def foreign_command(question: Question, imported: Iterable[str]) -> str:
    """Why the untrusted text may not be elaborated, where a worker would tell from Lean's parse."""
    edit = question.edit
    commands = _first_words([*imported, *_declared(edit.source)]) - _KNOWN
    runs_docs = "doc.verso" in edit.source or any("doc.verso" in name for name, _ in question.setting.options)
    for start, end in edit.untrusted:
        text = edit.text[start:end]
        if word := next(_uses(text, commands), None):
            return f"adds the command `{word}`; only lemmas may be added"
        if runs_docs and ("/--" in text or "/-!" in text):
            return "adds a doc comment, which this project runs as code"
    return ""


def _declared(source: str) -> Iterator[str]:
    for command in outline(source):
        if command.kind in ("syntax", "macro", "elab") and (":", "command") in pairwise(words(command.lexed)):
            yield next((token.text[1:-1] for token in command.lexed if token.kind == "string"), "")


def _first_words(keywords: Iterable[str]) -> set[str]:
    tokens = (next(tokenize(keyword), None) for keyword in keywords)
    return {
        token.text for token in tokens if token and (token.kind == "name" or token.text[1:].isidentifier())
    }


def _uses(text: str, commands: Collection[str]) -> Iterator[str]:
    if may_be_read_otherwise(text):
        yield from (word for word in sorted(commands) if any(word in part for part in unread_parts(text)))
    # A word that begins with `#` needs no space after it.
    hashed = tuple(word for word in commands if word.startswith("#"))
    yield from (word for word in words(tokenize(text)) if word in commands or word.startswith(hashed))
