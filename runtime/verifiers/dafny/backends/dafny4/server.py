"""A conversation with `dafny server`, in the Language Server Protocol."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from refold.runtime.verifiers.dafny.backends.base import Request, Unexpected
from refold.runtime.verifiers.dafny.report import Finding, Kind, Places, Report, classified, finding
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.process import MAX_OUTPUT_BYTES, Child

_DONE = (4, 5)  # the statuses of a member that has an error, and of one that is correct
_LEFT_OUT = re.compile(r"\{:verify false\}(?:\s*\{:[^{}]*\})*\s*$")
_LABELS = {1: "Error", 2: "Warning"}  # by severity
_STOPPED: dict[str, Kind] = {"ParsingFailed": "syntax", "ResolutionFailed": "resolution"}
_UNDER_WAY = ("Parsing", "ResolutionStarted", "ResolutionSucceeded")
_MAX_HEADER_BYTES = 65_536


class _Position(msgspec.Struct, frozen=True):
    line: int
    character: int


class _Range(msgspec.Struct):
    start: _Position


class _Location(msgspec.Struct):
    uri: str
    range: _Range


class _Related(msgspec.Struct):
    location: _Location


class _Diagnostic(msgspec.Struct, rename="camel"):
    range: _Range
    message: str
    severity: int = 1
    related_information: list[_Related] | None = None


class _Verifiable(msgspec.Struct, rename="camel"):
    name_range: _Range
    status: int


class _News(msgspec.Struct, rename="camel"):
    """What any of three notifications says of a document."""

    uri: str
    status: str = ""
    diagnostics: list[_Diagnostic] | None = None
    named_verifiables: list[_Verifiable] | None = None


_NOTIFICATIONS = (
    "dafny/compilation/status",
    "textDocument/publishDiagnostics",
    "dafny/textDocument/symbolStatus",
)


class LanguageServer:
    def __init__(self, server: Child) -> None:
        self._server = server
        self._numbers = count(1)
        self._is_initialized = False

    async def verify(self, request: Request, file: Path) -> Report:
        places = Places(Source(request.text), "utf-16-le")

        def is_wanted(name: _Position) -> bool:
            offset = places.offset(name.line + 1, name.character)
            return not _LEFT_OUT.search(request.text, max(offset - 200, 0), offset)

        try:
            await self._initialize()
            status, diagnostics = await self._verify(request.text, file.as_uri(), is_wanted)
        except msgspec.DecodeError as error:
            raise Unexpected from error
        findings = [_finding(each, file.as_uri(), places) for each in diagnostics if each.severity in _LABELS]
        if status in _STOPPED:
            findings = classified(findings, _STOPPED[status])
        # Only the command counts resources, and places an error in an included file where it is.
        if any(re.search("out of resource|referenced file", each.message) for each in findings):
            findings = []
        return Report(tuple(findings), provisional=True)

    async def _initialize(self) -> None:
        if not self._is_initialized:
            number = await self._ask("initialize", {"processId": None, "rootUri": None, "capabilities": {}})
            while (await self._receive()).get("id") != number:
                pass
            await self._send({"method": "initialized", "params": {}})
            self._is_initialized = True

    async def _verify(
        self, text: str, uri: str, is_wanted: Callable[[_Position], bool]
    ) -> tuple[str, list[_Diagnostic]]:
        """Each text needs a name of its own, since the server tells only what has changed."""
        document = {"uri": uri}
        opened = document | {"languageId": "dafny", "version": 1, "text": text}
        await self._send({"method": "textDocument/didOpen", "params": {"textDocument": opened}})
        status, asked = "", False
        members: list[_Verifiable] = []
        diagnostics: list[_Diagnostic] = []  # they come before the status that they explain
        while status not in _STOPPED and not (asked and all(each.status in _DONE for each in members)):
            news = await self._news(uri)
            status = news.status or status
            if status and status not in (*_STOPPED, *_UNDER_WAY):
                raise Unexpected
            diagnostics = diagnostics if news.diagnostics is None else news.diagnostics
            if news.named_verifiables is not None:
                members = [each for each in news.named_verifiables if is_wanted(each.name_range.start)]
            if status == "ResolutionSucceeded" and not asked:
                asked = True
                for position in dict.fromkeys(each.name_range.start for each in members):
                    asking = {"textDocument": document, "position": position}
                    await self._ask("dafny/textDocument/verifySymbol", asking)
        await self._send({"method": "textDocument/didClose", "params": {"textDocument": document}})
        return status, diagnostics

    async def _news(self, uri: str) -> _News:
        while True:
            message = await self._receive()
            if "error" in message or message.get("result") is False:  # it will not verify a member
                raise Unexpected
            if message.get("method") in _NOTIFICATIONS:
                news = msgspec.convert(message.get("params"), _News)
                if news.uri == uri:
                    return news

    async def _ask(self, method: str, params: object) -> int:
        number = next(self._numbers)
        await self._send({"id": number, "method": method, "params": params})
        return number

    async def _send(self, message: dict[str, object]) -> None:
        body = msgspec.json.encode({"jsonrpc": "2.0", **message})
        await self._server.input.send(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _receive(self) -> dict[str, Any]:
        """The next message that is no request. A request gets an empty answer."""
        while True:
            header = await self._server.output.receive_until(b"\r\n\r\n", _MAX_HEADER_BYTES)
            length = re.search(rb"Content-Length: *(\d+)", header, re.IGNORECASE)
            if length is None or int(length.group(1)) > MAX_OUTPUT_BYTES:
                raise Unexpected
            body = await self._server.output.receive_exactly(int(length.group(1)))
            message = msgspec.json.decode(body, type=dict[str, Any])
            if not ("id" in message and "method" in message):
                return message
            await self._send({"id": message["id"], "result": None})


def _finding(diagnostic: _Diagnostic, uri: str, places: Places) -> Finding:
    def offset(found: _Range) -> int:
        return places.offset(found.start.line + 1, found.start.character)

    locations = (related.location for related in diagnostic.related_information or ())
    first_line = diagnostic.message.partition("\n")[0]
    placed = finding(_LABELS[diagnostic.severity], offset(diagnostic.range), first_line)
    return replace(placed, related=tuple(offset(each.range) for each in locations if each.uri == uri))
