"""The command line and the log of Dafny 4."""

import math
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from refold.runtime.verifiers.dafny.backends.base import LOG, MAX_ERRORS, PRINT, Backend, Output, Request
from refold.runtime.verifiers.dafny.backends.dafny4.server import LanguageServer
from refold.runtime.verifiers.dafny.project import CONFIG
from refold.runtime.verifiers.dafny.report import Outcome, Places, Report, read_findings
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.dafny.workspace import copied
from refold.runtime.verifiers.process import Child

DEFAULT_SECONDS = 30  # Dafny's own limit, under which a project's command runs unless it sets another
RESOURCES_PER_EFFORT = 1000
_TIME_LIMIT = "verification-time-limit"
_ENTRY = re.compile(r"(?P<member>.*?)#?(?: \((?P<part>[^()]*)\))?")
_NO_SYMBOL = "--filter-symbol=no-such-symbol"  # no name has a hyphen


class _Entry(msgspec.Struct, rename="camel"):
    name: str
    outcome: str
    resource_count: int = 0


class _Log(msgspec.Struct, rename="camel"):
    verification_results: list[_Entry]


class Dafny4(Backend):
    fails_on_warnings = True
    cold_runs = 2

    def arguments(self, request: Request, folder: Path) -> list[str]:
        workspace, options = request.workspace, request.workspace.options
        target = CONFIG if workspace.project else re.sub("^(?=[-@])", "./", workspace.name)
        common = [
            target,
            "--allow-warnings",
            "--show-snippets=false",
            *(f"--library={copied(library, folder)}" for library in options.libraries),
        ]
        prints = [f"--rprint={PRINT}" if request.purpose == "types" else f"--print={PRINT}"]
        if request.purpose == "code":
            prints = ["--print-mode=NoGhostOrIncludes", f"--rprint={PRINT}"]
        if request.purpose != "verify" and not options.arguments:
            return ["resolve", *common, *prints]
        verify = ["verify", *common, *self._solving(request), *prints]
        if any(library.suffix == ".toml" for library in options.libraries):
            verify += ["--dont-verify-dependencies"] * ("dont-verify-dependencies" not in options.values)
        if request.purpose != "verify":  # `resolve` does not know the options of `verify`
            return [*verify, _NO_SYMBOL]
        if workspace.project and not request.whole_project:
            # It is matched against the end of a URI, in which other characters may be escaped.
            ending = re.split(r"[^\w./-]", str(copied(workspace.file, folder)), flags=re.ASCII)[-1]
            verify.append(f"--filter-position={ending}")
        return [*verify, f"--log-format=json;LogFileName={LOG}"]

    def _solving(self, request: Request) -> list[str]:
        """The options that the command and the server share. A user's own take the place of ours."""
        options = request.workspace.options
        names = [re.split("=", argument)[0].lstrip("-") for argument in options.arguments]
        given = dict(zip(names, options.arguments, strict=True))
        ours = {"error-limit": MAX_ERRORS, "cores": 1, _TIME_LIMIT: math.ceil(self.seconds(request))}
        replaced = ("allow-warnings", *ours)
        return [
            *(given.get(name, f"--{name}={value}") for name, value in ours.items()),
            f"--solver-path={self.toolchain.z3}",
            *(
                argument
                for name, argument in zip(names, options.arguments, strict=True)
                if name not in replaced
            ),
        ]

    def seconds(self, request: Request) -> float:
        stated = request.workspace.options.values.get(_TIME_LIMIT, "")
        if stated.isdecimal():
            return int(stated) or request.limits.seconds
        return min(request.limits.seconds, DEFAULT_SECONDS if request.workspace.project else math.inf)

    def report(self, request: Request, output: Output) -> Report:
        places = Places(Source(request.text), "utf-16-le")
        report = Report(
            tuple(read_findings(output.text, request.workspace.name, places)), printed=output.printed
        )
        try:
            entries = msgspec.json.decode(output.log or "", type=_Log).verification_results
        except msgspec.DecodeError:
            return report
        outcomes = tuple(map(_outcome, entries))
        # The server does not count, and a failing candidate gets the same check from it as from the command.
        counted = outcomes if output.status == 0 or self.server(request) is None else ()
        effort = math.ceil(sum(outcome.resources for outcome in counted) / RESOURCES_PER_EFFORT)
        return replace(report, outcomes=outcomes, effort=effort)

    def server(self, request: Request) -> list[str] | None:
        workspace = request.workspace
        # It gains little on a project, and does not say whose an inherited error is.
        if workspace.project or workspace.libraries or "refines" in request.program.words:
            return None
        settings = ["--verify-on=Never", "--update-throttling=0", "--log-location=."]
        return [str(self.toolchain.dafny), "server", *self._solving(request), *settings]

    def converse(self, server: Child) -> LanguageServer:
        return LanguageServer(server)


def _outcome(entry: _Entry) -> Outcome:
    """A least or greatest lemma is verified as `Name#`."""
    named = _ENTRY.fullmatch(entry.name)
    assert named
    member = re.sub(r"\._ctor$", ".constructor", named["member"])
    if entry.outcome == "Correct":
        return Outcome(member, named["part"] or "", "correct", entry.resource_count)
    return Outcome(
        member, named["part"] or "", "errors" if entry.outcome == "Errors" else "limit", entry.resource_count
    )
