"""The modules that a file could import, by their sources: most of a dependency is not built until it is."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from refold.runtime.repair.ordering import imported_modules
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.outline import outline
from refold.runtime.verifiers.lean.text.tokens import CLOSING, OPENING, words

PROVIDERS = 2
_COMMON_ENDINGS = frozenset(["Basic", "Defs", "Lemmas", "Init", "Core", "Main", "Types", "Util", "Instances"])
_DEPRECATED = re.compile(rb"(?m)^deprecated_module\b")
_NO_LIBRARY = re.compile(r"^[a-z]|Tests?$|^(Archive|Bench|Counterexamples|Examples)")


class Modules:
    def __init__(self, setting: Setting) -> None:
        self._folders = list(dict.fromkeys([*setting.folders("LEAN_SRC_PATH"), setting.toolchain.sources]))
        self._built = [*setting.folders("LEAN_PATH"), setting.toolchain.prefix / "lib" / "lean"]
        self._root = setting.root

    @cached_property
    def _files(self) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for folder in filter(Path.is_dir, self._folders):
            for top in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
                for file in sorted(top.rglob("*.lean")) if top.is_dir() else [top] * (top.suffix == ".lean"):
                    files.setdefault(".".join(file.relative_to(folder).with_suffix("").parts), file)
        return files

    @cached_property
    def _libraries(self) -> dict[str, bytes]:
        """The sources of the toolchain and the dependencies."""
        return {
            module: file.read_bytes()
            for module, file in self._files.items()
            if not self.is_own(module) and not _NO_LIBRARY.search(module.partition(".")[0])
        }

    @cached_property
    def packages(self) -> frozenset[str]:
        return frozenset(module.partition(".")[0] for module in self._files)

    @cached_property
    def own_packages(self) -> frozenset[str]:
        return frozenset(module.partition(".")[0] for module in self._files if self.is_own(module))

    @cached_property
    def built_packages(self) -> frozenset[str]:
        """With those whose sources are not at hand."""
        return frozenset(each.stem for folder in self._built if folder.is_dir() for each in folder.iterdir())

    def __contains__(self, module: str) -> bool:
        return module in self._files

    def named(self, file: Path) -> str | None:
        """The module that one of the project's files would be."""
        folders = (each for each in self._folders if self._root and file.is_relative_to(each))
        folder = max(folders, key=lambda each: len(each.parts), default=None)
        return ".".join(file.relative_to(folder).with_suffix("").parts) if folder else None

    def is_own(self, module: str) -> bool:
        file = self._files[module]
        is_inside = self._root is not None and file.is_relative_to(self._root)
        return is_inside and not {".lake", "lake-packages", ".."} & set(
            file.relative_to(self._root or "").parts
        )

    def replacing(self, module: str) -> list[str] | None:
        """What a library's module that says `deprecated_module` imports. None if it is not one."""
        if self.is_own(module) or not _DEPRECATED.search(source := self._files[module].read_bytes()):
            return None
        return [token.text for token in imported_modules(source.decode(errors="replace"))]

    def successor(self, module: str) -> str | None:
        """Where a module that is gone has most likely moved."""
        old = module.split(".")
        telling = 1 + (old[-1] in _COMMON_ENDINGS and len(old) > 1)
        moved = [each for each in self._files if each.split(".")[-telling:] == old[-telling:]]
        split = [each for each in (f"{module}.Basic", f"{module}.Defs", f"{module}.Lemmas") if each in self]
        merged = [
            each for each in [module.rpartition(".")[0]] if each in self and telling == 2 and len(old) > 2
        ]
        moved.sort(key=lambda each: -SequenceMatcher(None, old, each.split(".")).ratio())
        return next(iter([*split, *moved, *merged]), None)

    def declaring(self, names: list[str], *, anywhere: bool = False) -> list[str]:
        """The modules that declare one of these full names or, `anywhere`, the same in another namespace."""
        own = names[0].rpartition(".")[2]
        head = re.compile(rb"[ .]" + re.escape(own.encode()) + rb"[\s.:({\[]")
        keyword = re.compile(rb"(theorem|lemma|def|abbrev|structure|class|inductive|opaque|instance) \S*$")

        def declares(source: bytes) -> bool:
            if not any(
                keyword.search(source[max(at.start() - 80, 0) : at.start() + 1])
                for at in head.finditer(source)
            ):
                return False
            commands = outline(source.decode(errors="replace"))
            declared = (each.name for each in commands if "private" not in words(each.tokens[: each.keyword]))
            return any(name.endswith(f".{names[0]}") if anywhere else name in names for name in declared)

        return [module for module, source in self._sources_with(own) if declares(source)][:PROVIDERS]

    def introducing(self, before: str, word: str) -> list[str]:
        """The modules with syntax that begins with this word, or that goes on from the one before to it."""
        opening = (
            rb'(?m)^(?:scoped )?(?:syntax|macro|elab|notation|infix[lr]?|prefix|postfix)\b[^"]{0,200}" ?'
        )
        first, second = (re.escape(each.encode()) for each in (before, word))
        pair = re.compile(opening + first + rb' ?" +" ?' + second + rb' ?"')
        alone = re.compile(
            rb'%b%b ?"|name := `%b\s|^register_\w+_attr %b\s' % (opening, second, second, second)
        )
        found = [module for module, source in self._sources_with(before) if pair.search(source)]
        if word not in OPENING | CLOSING | {",", ":", ":=", "|"}:
            found += [module for module, source in self._sources_with(word) if alone.search(source)]
        return found[:PROVIDERS]

    def _sources_with(self, word: str) -> Iterator[tuple[str, bytes]]:
        wanted = word.encode()
        return ((module, source) for module, source in self._libraries.items() if wanted in source)
