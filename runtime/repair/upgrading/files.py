"""The upgrade of one file: its imports, its commands, and the build that confirms them."""

import re
from collections.abc import Sequence

from refold.events.files import FileConfirmed, Fix
from refold.runtime.repair.context import Context
from refold.runtime.repair.mending.commands import Span
from refold.runtime.repair.mending.mender import open_mender
from refold.runtime.repair.mending.mends import quoted
from refold.runtime.repair.source import Source
from refold.runtime.repair.upgrading import imports
from refold.runtime.repair.upgrading.walk import Walk
from refold.runtime.verifiers.lean.text.tokens import Lines

_ERROR_LINE = r"(?m)^(?:error: \S.*?{0}:(\d+):\d+:|\S.*?{0}:(\d+):\d+: error)"


async def upgrade_file(source: Source, context: Context) -> None:
    workspace = context.workspace(source)
    modules = await context.modules(source)
    while found := imports.outdated(source.state.text, modules):
        old, successors = found
        fate = f"is now {', '.join(map(quoted, successors))}" if successors else "is gone"
        fix = Fix(changes=(f"`import {old.text}` {fate}",), review=True)
        line = source.state.original_line(old.start)
        source.keep(imports.replaced(source.state.text, old, successors), ("import",), (line,), fix)
    await workspace.build_imports(source)
    if (module := modules.named(source.path)) and await _is_sound(source, context, module):
        return
    task = workspace.task(source)
    # Lake builds a file by name only if it belongs to a library or a program.
    module = module if (await context.lean.of(task)).module == module or context.is_imported(source) else None
    async with open_mender(source, task, context, modules.own_packages) as mender:
        failing = await Walk(source, context, mender, modules).run()
    if context.settings.write and source.state.kept and not source.state.is_interrupted:
        await _confirm(source, context, module, failing)


async def _is_sound(source: Source, context: Context, module: str) -> bool:
    """Most files need nothing, which the build that their importers need anyway can tell."""
    text = source.state.text
    has_hidden_faults = "`(" in text or any(old.rpartition(".")[2] in text for old in context.moved(source))
    if has_hidden_faults or not context.is_imported(source):
        return False
    built = await context.workspace(source).compile(source, module)
    return not built.status and not re.search(rf"{re.escape(source.path.name)}:.*deprecated", built.output)


async def _confirm(source: Source, context: Context, module: str | None, failing: Sequence[Span]) -> None:
    """Lake or plain `lean` must find no error but those in the commands that are left."""
    workspace, lines = context.workspace(source), Lines(source.state.text)
    built = await workspace.compile(source, module)
    places = re.findall(_ERROR_LINE.format(re.escape(source.path.name)), built.output)
    allowed = {
        line for each in failing for line in range(lines.place(each.start)[0], lines.place(each.end)[0] + 1)
    }
    is_confirmed = not built.status or (places and all(int("".join(place)) in allowed for place in places))
    error = "" if is_confirmed else workspace.first_error(built)
    source.record(FileConfirmed(source.name, error))
    if error:
        source.leave(f"not written, as the build does not confirm the upgrade: {error}")
