"""A new name can take the place of another in the protected text after it, and change what that says."""

from collections.abc import Collection, Iterator

from refold.runtime.verifiers.lean.boundaries import BLOCKS
from refold.runtime.verifiers.lean.edit import Edit
from refold.runtime.verifiers.lean.local_definitions import has_local_definitions, local_names
from refold.runtime.verifiers.lean.screening import placeholders
from refold.runtime.verifiers.lean.text.outline import (
    DECLARATIONS,
    SCOPING,
    THEOREMS,
    Command,
    outline,
    read_commands,
)
from refold.runtime.verifiers.lean.text.tokens import components, with_depth, words

_SAY_NOTHING = SCOPING | {"example", "attribute"}  # that a later statement could rest on


def exposed(edit: Edit, failing: Collection[int]) -> dict[int, Command]:
    """The protected declarations that a new lemma might change. Lean must say if they mean the same."""
    captured = sorted({*_captured(edit), *_swayed(edit)})
    if not captured:
        return {}
    ends = [*edit.starts[1:], len(edit.text)]
    originals = outline(edit.source)
    return {
        index: read_commands(edit.text, edit.starts[index], ends[index], originals[index].scopes)[0]
        for index in captured
        if index not in failing and index not in edit.required and index not in edit.reflowed
    }


def revivals(edit: Edit, failing: Collection[int]) -> Iterator[str]:
    """A broken definition has no meaning to compare, so no lemma may lend it one."""
    originals, last = outline(edit.source), max(edit.required, default=0)
    for index in sorted(failing):
        command = originals[index]
        is_protected = index < last and index not in edit.required and command.kind in DECLARATIONS - THEOREMS
        if is_protected and _mentions(edit.source, command, edit.new_names):
            yield f"adds a lemma that `{command.name}` names, which is broken and protected"


def may_take_variables(edit: Edit, index: int) -> bool:
    """Whether only the section variables that its proof uses can make an example's statement differ."""
    *earlier, original = outline(edit.source)[: index + 1]
    command = edit.required.get(index) or edit.reflowed[index]
    if command.kind != "example" or not any(each.kind == "variable" for each in earlier):
        return False
    is_kept = (
        edit.text[command.start : command.statement_end]
        == edit.source[original.start : original.statement_end]
    )
    is_captured = any(_mentions(edit.source, each, edit.new_names) for each in (*earlier, original))
    statement = (token.text for _, token, depth in with_depth(original.lexed[: original.body]) if not depth)
    return is_kept and not is_captured and BLOCKS.isdisjoint(statement)


def names_in_scope(edit: Edit, command: Command) -> set[str]:
    """The names that a candidate may have added, and that a required definition could come to mean."""
    hosts = (each for each in edit.required.values() if _scope(command).startswith(f"{each.name}."))
    return edit.new_names.union(*map(local_names, hosts))


def _scope(command: Command) -> str:
    """Local definitions are declared under the name of their host, so that a name below it can see them."""
    return max(command.namespace, command.name[: command.name.rfind(".") + 1], key=len)


def _captured(edit: Edit) -> Iterator[int]:
    names = edit.new_names
    # A new namespace can divert an `open`.
    with_namespaces = {part for each in edit.lemmas if not each.anonymous for part in components(each.name)}
    hosts = tuple(f"{each.name}." for each in edit.required.values() if has_local_definitions(each))
    if not names and not hosts:
        return
    first = edit.editable[0].start
    is_passed_on = False  # by a `variable` or a notation, to declarations that need not mention the name
    for index, command in enumerate(outline(edit.source)):
        if edit.starts[index] < first or command.kind in _SAY_NOTHING or command.kind.startswith("#"):
            continue
        opens = edit.source.find("open", command.start, command.end) >= 0
        sought = with_namespaces if opens else names
        is_exposed = _scope(command).startswith(hosts) or _mentions(edit.source, command, sought)
        if command.kind not in DECLARATIONS:
            is_passed_on |= is_exposed
        elif is_exposed or is_passed_on:
            yield index


def _swayed(edit: Edit) -> Iterator[int]:
    """An attribute such as `simp` can change what tactics do, and so the data that they build."""
    tagged = [each.start for each in edit.lemmas if "@[" in words(each.tokens[: each.keyword])]
    for index, command in enumerate(outline(edit.source)) if tagged else ():
        is_data = command.kind in DECLARATIONS - THEOREMS and not placeholders(command.lexed)
        if is_data and edit.starts[index] > tagged[0] and "by" in words(command.lexed):
            yield index


def _mentions(source: str, command: Command, names: Collection[str]) -> bool:
    """A theorem's proof does not count: whatever it comes to, the theorem says the same."""
    is_theorem = command.kind in THEOREMS
    text = source[command.start : command.body_start if is_theorem else command.end]
    if not any(name in text for name in names):
        return False
    tokens = command.lexed[: command.body] if is_theorem else command.lexed
    return any(part in names for token in tokens if token.kind == "name" for part in components(token.text))
