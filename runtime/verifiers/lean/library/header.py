"""A file's imports, and the modules whose constants they let it see."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from refold.events.base import Record
from refold.runtime.verifiers.lean.library.indexing import Module
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.tokens import tokenize, unquoted


class Header(Record, frozen=True):
    imports: tuple[str, ...]  # with `Init`, unless the file says `prelude`
    opened: tuple[str, ...] = ()  # those under `import all`
    is_module: bool = False


def read_header(text: str) -> Header:
    words = (token.text for token in tokenize(text))
    imports, opened, keywords = [], [], set()
    for word in words:
        if word == "import":
            name = next(words, "")
            if name == "all":
                opened.append(unquoted(name := next(words, "")))
            imports.append(unquoted(name))
        elif word in ("module", "prelude", "public", "meta"):
            keywords.add(word)
        else:
            break
    implied = [] if "prelude" in keywords else ["Init"]
    return Header(
        tuple(dict.fromkeys(filter(None, [*implied, *imports]))), tuple(opened), "module" in keywords
    )


def import_path(setting: Setting) -> list[Path]:
    """Where Lean looks for a module, in order. Older Lakes give the folders from the project's root."""
    listed = dict(setting.search_paths).get("LEAN_PATH", "").split(os.pathsep)
    folders = [(setting.root or Path()) / each for each in listed if each]
    return [*folders, setting.toolchain.prefix / "lib" / "lean"]


def reached(header: Header, modules: Mapping[str, Module]) -> Iterator[str]:
    """Every module that the file sees. Those that are not in `modules` are given, and not followed."""
    seen = set(header.imports)
    waiting = list(seen)
    while waiting:
        yield (name := waiting.pop())
        if module := modules.get(name):
            hidden = module.private_imports if header.is_module and name not in header.opened else ()
            new = set(module.imports).difference(seen, hidden)
            seen |= new
            waiting += new
