"""The command line, the log and the editor server of Dafny 2.3."""

import base64
import math
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from refold.events.errors import RefoldError
from refold.runtime.files.text import read_text
from refold.runtime.verifiers.dafny.assumptions import attribute_name
from refold.runtime.verifiers.dafny.backends.base import (
    LOG,
    MAX_ERRORS,
    PRINT,
    Backend,
    Output,
    Request,
    Unexpected,
)
from refold.runtime.verifiers.dafny.backends.dafny2.hardening import Hardening2, contradiction, corrected
from refold.runtime.verifiers.dafny.backends.dafny2.rewriting import untyped_patterns
from refold.runtime.verifiers.dafny.edits import Edit
from refold.runtime.verifiers.dafny.members import Member
from refold.runtime.verifiers.dafny.program import Program, read
from refold.runtime.verifiers.dafny.report import Outcome, Places, Report, classified, read_findings
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.dafny.workspace import Workspace
from refold.runtime.verifiers.process import MAX_OUTPUT_BYTES, Child

EFFORT_PER_OBLIGATION = 2
_PRELUDE = "DafnyPrelude.bpl"
_SERVER_END = "[[DAFNY-SERVER: EOM]]"
_TRACED = re.compile(r"^Verifying (\S+) \.\.\.\n(?:.*\n)*?  \[(\d+) proof obligations?\]  (.*)", re.MULTILINE)
_PARTS = {"Impl": "correctness", "CheckWellformed": "well-formedness"}
_ESCAPES = {"__": "_", "_k": "'", "_q": "?", "_h": ""}


class Dafny2(Backend):
    fails_on_warnings = False
    cold_runs = 1

    def arguments(self, request: Request, folder: Path) -> list[str]:
        workspace = request.workspace
        asked = {
            "verify": [f"/xml:{LOG}", f"/dprint:{PRINT}"],
            "print": ["/dafnyVerify:0", f"/dprint:{PRINT}"],
            "verbatim": ["/dafnyVerify:0"],
            "types": ["/dafnyVerify:0", f"/rprint:{PRINT}"],
            "code": ["/dafnyVerify:0", "/printMode:NoGhost", f"/rprint:{PRINT}"],
        }
        others = [
            os.path.relpath(path, workspace.root) for path in workspace.siblings if request.whole_project
        ]
        files = [name if name[0] != "-" else f"./{name}" for name in (workspace.name, *others)]
        return [*self.options(request, folder), *asked[request.purpose], *files]

    def options(self, request: Request, folder: Path) -> list[str]:
        # Only the trace counts obligations, and tells the server's client of a member that was given up on.
        reporting = ["/nologo", "/errorTrace:0", "/tracePOs", f"/errorLimit:{MAX_ERRORS}"]
        solving = [f"/timeLimit:{math.ceil(request.limits.seconds)}", f"/z3exe:{self.toolchain.z3}"]
        axioms = [f"/dprelude:{self._corrected_prelude(folder)}"] if request.hardened else []
        return ["/compile:0", *reporting, *solving, *axioms, *request.workspace.options.arguments]

    def _corrected_prelude(self, folder: Path) -> Path:
        original = self._installed(_PRELUDE)
        if original is None:
            dafny = self.toolchain.dafny
            raise RefoldError(f"{dafny}: no {_PRELUDE} beside it. Set REFOLD_DAFNY to Dafny itself.")
        (folder / _PRELUDE).write_text(corrected(read_text(original)), encoding="utf-8")
        return folder / _PRELUDE

    def _installed(self, name: str) -> Path | None:
        folder = self.toolchain.dafny.resolve().parent
        places = (folder / name, folder.parent / "lib" / "dafny" / name)
        return next((place for place in places if place.is_file()), None)

    def report(self, request: Request, output: Output) -> Report:
        report = _traced(request, output.text)
        try:
            methods = ElementTree.fromstring((output.log or "").lstrip("\ufeff")).iter("method")
        except ElementTree.ParseError:
            return replace(report, outcomes=None, printed=output.printed)
        results = ((each.get("name", ""), each.find("conclusion")) for each in methods)
        logged = [(name, "" if ending is None else ending.get("outcome", "")) for name, ending in results]
        return replace(report, outcomes=_outcomes(request.program, logged), printed=output.printed)

    def server(self, request: Request) -> list[str] | None:
        mono, found = shutil.which("mono"), self._installed("DafnyServer.exe")
        if not (mono and found) or request.whole_project or request.workspace.options.arguments:
            return None
        # It echoes parts of a program, so a string with its end mark or a line break could forge a report.
        # And it reads a file twice if an `include` leads back to it.
        is_safe = not (re.search('DAFNY-SERVER|@"', request.text) or request.workspace.is_included)
        return [mono, str(found)] if is_safe else None

    def converse(self, server: Child) -> "EditorServer":
        return EditorServer(server, self)

    def unsupported(self, workspace: Workspace, program: Program) -> str:
        if workspace.project and workspace.project.options:
            return f"{workspace.project.configs[0]} sets options, which Dafny 2.3 does not read. Use Dafny 4"
        if workspace.libraries:
            return "Dafny 2.3 has no `--library`. Use Dafny 4"
        others = (read(text) for text in workspace.sources.values() if "extends" in text)
        return contradiction([program, *others])

    def respells(self, program: Program) -> bool:
        return "match" in program.words and any(any(untyped_patterns(each.node)) for each in program.members)

    def adapted(self, request: Request) -> Iterator[Edit]:
        program, workspace = request.program, request.workspace
        if not request.whole_project:  # it knows no project, and does not verify what a file includes
            names = (os.path.relpath(path, workspace.file.parent) for path in workspace.siblings)
            yield 0, 0, "".join(f'include "{name}" ' for name in names)
        if request.purpose == "verbatim":
            return
        if "match" in program.words:
            yield from (edit for member in program.members for edit in untyped_patterns(member.node))
        if "rlimit" in program.words:  # it crashes on this, or passes what it could not prove
            nodes = (node for member in program.members for node in member.node.all("attribute"))
            yield from ((node.start, node.end, " ") for node in nodes if attribute_name(node) == "rlimit")

    def hardening(self, program: Program, members: Iterable[Member], *, is_lone: bool) -> Hardening2:
        return Hardening2(program, members, self.toolchain.version, is_lone=is_lone)


class EditorServer:
    def __init__(self, server: Child, backend: Dafny2) -> None:
        self._server = server
        self._backend = backend

    async def verify(self, request: Request, file: Path) -> Report:
        arguments = [*self._backend.options(request, file.parent), "/verifySnapshots:0"]
        asking = {"args": arguments, "filename": str(file), "source": request.text, "sourceIsFile": False}
        payload = base64.b64encode(msgspec.json.encode(asking))
        await self._server.input.send(b"verify\n" + payload + b"\n[[DAFNY-CLIENT: EOM]]\n")
        answer = await self._server.output.receive_until(_SERVER_END.encode(), MAX_OUTPUT_BYTES)
        output = answer.decode(errors="replace").replace(str(file).removesuffix(request.workspace.name), "")
        if not output.endswith("\n[SUCCESS] ") or "Prover died" in output:
            raise Unexpected
        report = _traced(request, output)
        if "\nVerifying " not in output:  # it does not say whether they are errors of syntax or of resolution
            report = replace(report, findings=tuple(classified([*report.findings], "resolution")))
        # The hardened run needs no print, and this server reports every member as the command does.
        return replace(report, provisional=not request.hardened)


def _traced(request: Request, output: str) -> Report:
    findings = read_findings(output, request.workspace.name, Places(Source(request.text), "utf-8"))
    traced = _TRACED.findall(output)
    results = {"verified": "correct", "error": "errors", "errors": "errors"}
    outcomes = _outcomes(request.program, [(name, results.get(result, "")) for name, _, result in traced])
    effort = EFFORT_PER_OBLIGATION * sum(int(obligations) for _, obligations, _ in traced)
    return Report(tuple(findings), outcomes, effort=effort)


def _outcomes(program: Program, logged: list[tuple[str, str]]) -> tuple[Outcome, ...]:
    """Boogie's names, such as `Impl$$_0_Inner.__default.M__x`, give only the innermost module."""
    names: dict[tuple[str, ...], list[str]] = {}
    for name, member in program.named.items():
        module = program.module_of(member)
        path = (module.rpartition(".")[2], *name.removeprefix(f"{module}." if module else "").split("."))
        # `{:extern}` renames modules and classes.
        for key in (path, path[-1:]) if "extern" in program.words else (path,):
            names.setdefault(key, []).append(name)
    outcomes = []
    for procedure, result in logged:
        part, _, mangled = procedure.partition("$$")
        module, *rest = mangled.replace(".__default", "").replace(".__ctor", ".constructor").split(".")
        module = re.sub(r"^_module$|^_\d+_|_Compile$", "", module)
        path = tuple(re.sub("_[_kqh]", lambda escape: _ESCAPES[escape[0]], each) for each in (module, *rest))
        for name in names.get(path) or names.get(path[-1:]) or [".".join(filter(None, path))]:
            if result == "correct":
                outcomes.append(Outcome(name, _PARTS.get(part, part), "correct"))
            else:
                outcomes.append(
                    Outcome(name, _PARTS.get(part, part), "errors" if result == "errors" else "limit")
                )
    return tuple(outcomes)
