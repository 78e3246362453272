"""A file's imports, which choose the process that checks it. That process reads them again for itself."""

from refold.events.base import Record
from refold.runtime.verifiers.lean.text.tokens import tokenize


class Import(Record, frozen=True):
    module: str
    public: bool = True
    meta: bool = False
    all: bool = False


class Header(Record, frozen=True):
    imports: tuple[Import, ...] = ()  # each once
    is_module: bool = False
    is_prelude: bool = False

    @property
    def text(self) -> str:
        lines = ["module"] * self.is_module + ["prelude"] * self.is_prelude
        for each in self.imports:
            modifiers = "public " * (each.public and self.is_module) + "meta " * each.meta
            lines.append(f"{modifiers}import {'all ' * each.all}{each.module}")
        return "".join(f"{line}\n" for line in lines)


def read_header(text: str) -> Header:
    opening: set[str] = set()
    imports: dict[Import, None] = {}
    said: list[str] = []  # of the import that is being read
    for token in tokenize(text):
        word = token.text
        if "import" in said and (word != "all" or "all" in said):
            is_public = "public" in said or "module" not in opening
            imports[Import(word, is_public, "meta" in said, "all" in said)] = None
            said = []
        elif word in ("module", "prelude") and not imports and not said:
            opening.add(word)
        elif word in ("public", "meta", "import") or "import" in said:
            said.append(word)
        else:
            break
    return Header(tuple(imports), "module" in opening, "prelude" in opening)
