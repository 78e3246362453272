"""A Lean process that holds one file, and elaborates again only from the command that has changed."""

import re
import secrets
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import anyio
import msgspec

from refold.events.base import Record
from refold.events.checks import Limits
from refold.events.errors import RefoldError
from refold.runtime.repair.mending.commands import NODE_KINDS, Command, Fault, Node, Reference, Span
from refold.runtime.repair.reasons import first_line
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.building import BuildFailed, build_program
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.header import read_header
from refold.runtime.verifiers.lean.text.outline import shared_start
from refold.runtime.verifiers.lean.text.tokens import Lines
from refold.runtime.verifiers.lean.toolchain import Toolchain
from refold.runtime.verifiers.sandbox import Access

SOURCES = Path(__file__).resolve().parent / "Session"
MODULES = ("../../../verifiers/lean/Worker/Compat", "Describe", "Cover", "Main")
IMPORT_SECONDS = 600.0

_GENERATED = re.compile(r"(^|\.)(_|match_\d|proof_\d|eq_\d)")
_Places = tuple[int, int, int, int]


class SessionLost(RefoldError):
    """Lean ran past a limit, or died. The next request starts another."""


class BadImports(RefoldError):
    pass


class _Note(Record, frozen=True, rename="camel"):
    is_error: bool
    span: _Places
    message: str


class _Node(Record, frozen=True):
    kind: str
    span: _Places
    parts: list[_Places]


class _Mention(Record, frozen=True):
    span: _Places
    name: str


class _Report(Record, frozen=True, rename="camel"):
    span: _Places
    is_last: bool
    is_theorem: bool
    notes: list[_Note]
    declared: list[str]
    heartbeats: int
    namespaces: list[str]
    nodes: list[_Node]
    references: list[_Mention]
    stale: list[_Note]
    proofs: list[_Places]
    uses: list[str]
    axioms: list[str]
    cover: str


class Processes:
    """Starts the sessions' processes, a bounded number at a time."""

    def __init__(self, most: int) -> None:
        self._room = anyio.Semaphore(most)
        self._building = anyio.Lock()
        self._failures: dict[Toolchain, str] = {}

    @property
    def are_wanted(self) -> bool:
        return self._room.statistics().tasks_waiting > 0

    async def start(self, setting: Setting) -> process.Child:
        program = await self._program(setting.toolchain)
        command, access = [program, setting.toolchain.prefix], Access((*setting.access.read, program))
        await self._room.acquire()
        try:
            return await process.start(command, cwd=setting.root, env=setting.environment, access=access)
        except BaseException:
            self._room.release()
            raise

    async def end(self, child: process.Child) -> None:
        self._room.release()
        await child.kill()

    async def _program(self, toolchain: Toolchain) -> Path:
        async with self._building:
            if toolchain not in self._failures:
                try:
                    return await build_program(toolchain, SOURCES, MODULES)
                except BuildFailed as error:
                    self._failures[toolchain] = str(error)
        cause = self._failures[toolchain]
        raise RefoldError(
            f"refold's program for small edits does not build on Lean {toolchain.version}: {cause}"
        )


class Session:
    def __init__(
        self,
        setting: Callable[[], Awaitable[Setting]],
        limits: Limits,
        processes: Processes,
        packages: Collection[str] = (),
    ) -> None:
        """`packages` begin the names of the project's own modules."""
        self.watched: Mapping[str, str] = {}  # constants whose mentions are reported of every command
        self._setting = setting
        self._limits = limits
        self._processes = processes
        self._packages = sorted(packages)
        self._child: process.Child | None = None
        self._text = ""
        self._lines = Lines("")
        self._is_sent = False
        self._commands: list[Command] = []

    async def command(self, text: str, index: int) -> Command:
        self._move_to(text)
        while len(self._commands) <= index:
            await self._elaborate()
        return replace(self._commands[index], text=text)

    async def detailed(self, text: str, index: int) -> Command:
        command = await self.command(text, index)
        return command if command.nodes else await self.attempt(text, index)

    async def command_at(self, text: str, offset: int) -> Command:
        """The one that holds an offset. Of the theorems before it, only the statements are elaborated."""
        self._move_to(text)
        while not self._commands or not (self._commands[-1].next > offset or self._commands[-1].is_last):
            await self._elaborate(statementsBefore=self._lines.place(offset)[0])
        return await self.detailed(text, sum(each.next <= offset for each in self._commands[:-1]))

    def declared(self, index: int) -> list[str]:
        """The constants of the commands before one."""
        return [
            name for each in self._commands[:index] for name in each.declared if not _GENERATED.search(name)
        ]

    def unchanged(self, old: str, new: str) -> int:
        """How many of the commands that it holds are the same in two texts."""
        if read_header(old) != read_header(new):
            return 0
        same = shared_start(old, new)
        return sum(each.next <= same and not each.is_last for each in self._commands)

    async def attempt(
        self, text: str, index: int, heartbeats: int = 0, compared: tuple[str, str] | None = None
    ) -> Command:
        """A command in full detail. `compared` names one of its constants, and the library's of that name."""
        await self.command(text, index - 1)
        del self._commands[index:]
        await self._elaborate(detailed=True, heartbeats=heartbeats, compared=compared)
        if heartbeats and self._commands[index].errors:  # it may have failed only for the tighter limit
            return self._commands.pop()
        return self._commands[index]

    async def make_room(self) -> None:
        """End the process before a long wait, if another file is waiting for one."""
        if self._processes.are_wanted:
            await self.aclose()

    async def aclose(self) -> None:
        child, self._child, self._commands, self._is_sent = self._child, None, [], False
        if child:
            await self._processes.end(child)

    def _move_to(self, text: str) -> None:
        if text != self._text:
            del self._commands[self.unchanged(self._text, text) :]
            self._text, self._lines, self._is_sent = text, Lines(text), False

    async def _elaborate(self, **given: object) -> None:
        """The next command. A process reads one header, so another header needs another process."""
        index, setting, nonce = len(self._commands), await self._setting(), secrets.token_hex(16)
        if not index:
            await self.aclose()
        child = self._child = self._child or await self._processes.start(setting)
        request = {
            "nonce": nonce,
            "text": None if self._is_sent else self._text.replace("\r\n", "\n"),
            "path": setting.path,
            "module": setting.module,
            "options": setting.options,
            "libraries": setting.libraries,
            "plugins": setting.plugins,
            "kept": index,
            "statementsBefore": 0,
            "heartbeats": 0,
            "detailed": False,
            "kinds": NODE_KINDS,
            "packages": self._packages,
            "watched": list(self.watched),
            "compared": None,
        } | given

        async def exchange() -> bytes:
            await child.input.send(msgspec.json.encode(request) + b"\n")
            await child.output.receive_until(nonce.encode(), process.MAX_OUTPUT_BYTES)
            return await child.output.receive_until(b"\n", process.MAX_OUTPUT_BYTES)

        limits = self._limits if index else Limits(IMPORT_SECONDS, self._limits.megabytes)
        try:
            answer = await child.within(limits, exchange)
        except (
            process.LimitExceeded,
            anyio.IncompleteRead,
            anyio.DelimiterNotFound,
            anyio.BrokenResourceError,
        ) as error:
            line = self._lines.place(self._commands[-1].next)[0] if index else 1
            await self.aclose()
            cause = f"ran out of {error.excess}" if isinstance(error, process.LimitExceeded) else "crashed"
            raise SessionLost(f"Lean {cause} in the command at line {line}") from None
        self._is_sent = True
        command = self._read(index, msgspec.json.decode(answer, type=_Report))
        if not index and command.errors:
            raise BadImports(f"Lean cannot load its imports: {first_line(command.errors[0].message)}")
        self._commands.append(command)

    def _read(self, index: int, report: _Report) -> Command:
        def span(places: _Places) -> Span:
            return Span(self._lines.offset(*places[:2]), self._lines.offset(*places[2:]))

        faults: Sequence[Fault] = [
            *(Fault("error", span(each.span), each.message) for each in report.notes if each.is_error),
            *(
                Fault("deprecation", span(each.span), each.message)
                for each in report.notes
                if not each.is_error and "has been deprecated" in each.message
            ),
            *(Fault("stale", span(each.span), each.message) for each in report.stale),
        ]
        whole = span(report.span)
        nodes = [each for each in report.nodes if each.parts]  # a keyword's kind is its own text
        return Command(
            self._text,
            index,
            whole.start,
            whole.end,
            report.is_last,
            report.is_theorem,
            list(dict.fromkeys(faults)),
            report.declared,
            report.heartbeats,
            report.namespaces,
            [Node(each.kind, span(each.span), list(map(span, each.parts))) for each in nodes],
            list(dict.fromkeys(Reference(span(each.span), each.name) for each in report.references)),
            list(map(span, report.proofs)),
            report.uses,
            sorted(set(report.axioms)),
            report.cover,
        )
