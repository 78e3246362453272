"""Imports that moved, are gone, or have become necessary."""

import re
from collections.abc import Iterator
from itertools import pairwise

from refold.events.errors import RefoldError
from refold.runtime.repair.mending import uses
from refold.runtime.repair.mending.commands import Command, Fault
from refold.runtime.repair.mending.mends import Knowledge
from refold.runtime.repair.ordering import imported_modules
from refold.runtime.repair.upgrading.modules import Modules
from refold.runtime.verifiers.lean.text.tokens import Token, tokenize, unquoted

_UNKNOWN_SYNTAX = re.compile(
    r"unknown tactic|unexpected (identifier|token)|expected token|Unknown (attribute|option)"
)


def outdated(text: str, modules: Modules) -> tuple[Token, list[str]] | None:
    """The first import that is gone or deprecated, and the modules to import in its place."""
    for token in imported_modules(text):
        module = unquoted(token.text)
        if module in modules:
            if (successors := modules.replacing(module)) is not None:
                return token, successors
        elif module.partition(".")[0] in modules.packages:
            return token, list(filter(None, [modules.successor(module)]))
        elif module.partition(".")[0] not in modules.built_packages:
            raise RefoldError(
                f"it imports {module}, and there is no package {module.partition('.')[0]}. "
                "Name its Lake project with --project, or add the dependency."
            )
    return None


def replaced(text: str, module: Token, successors: list[str]) -> str:
    """Each successor is imported as the old one was, unless it is imported already."""
    present = {token.text for token in imported_modules(text)}
    start = text.rfind("\n", 0, module.start) + 1
    end = text.find("\n", module.end) + 1 or len(text)
    before, after = text[start : module.start], text[module.end : end]
    if not before.split()[-1:] or sum(start <= token.start < end for token in imported_modules(text)) > 1:
        return text[: module.start] + " import ".join(successors or ["Init"]) + text[module.end :]
    lines = "".join(before + each + after for each in successors if each not in present)
    is_spaced = not lines and (not start or text[:start].endswith(("\n\n", "\n\r\n")))
    return text[:start] + lines + (text[end:].lstrip("\r\n") if is_spaced else text[end:])


def with_import(text: str, module: str) -> str:
    """After the last import, or else at the top, below a licence and the `module` keyword."""
    newline = "\r\n" if "\r\n" in text else "\n"
    keyword = [token for token in [next(tokenize(text), None)] if token and token.text == "module"]
    line = f"{'public ' * len(keyword)}import {module}"
    if last := [*keyword, *imported_modules(text)][-1:]:
        at = last[0].end + len(re.split(r"[\r\n]", text[last[0].end :], maxsplit=1)[0])
        return text[:at] + newline * (1 + (last == keyword)) + line + text[at:]
    licence = re.match(r"(?s)\s*/-(?![-!]).*?-/\s*", text)
    at = licence.end() if licence else 0
    return text[:at] + line + newline * 2 + text[at:]


def providers(
    command: Command, known: Knowledge, modules: Modules, *, anywhere: bool = False
) -> Iterator[tuple[Fault, str]]:
    """Modules that are not imported and have what a fault lacks; `anywhere`, in whatever namespace."""
    for fault in command.errors:
        found: list[str] = []
        if use := uses.unknown_use(command, fault, known):
            found = modules.declaring(uses.readings(command, use), anywhere=anywhere)
        elif _UNKNOWN_SYNTAX.match(fault.message) and not anywhere:
            pairs = pairwise([Token("symbol", "\0", 0, 0, None), *command.tokens])
            said = next(((last.text, each.text) for last, each in pairs if each.end > fault.span.start), None)
            found = modules.introducing(*said) if said else []
        yield from ((fault, module) for module in found if module not in known.library.modules)
