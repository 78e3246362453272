"""The agents' tools in the Model Context Protocol."""

from collections.abc import Awaitable, Callable
from functools import wraps
from importlib.metadata import version
from inspect import getdoc

from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.service.agents import Document, Tools

try:
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
except ImportError:
    raise RefoldError("this needs the MCP SDK. Install refold with its extra `mcp`.") from None

INSTRUCTIONS = (
    "Checks, audits and repairs Lean and Dafny proofs in this project. Paths are relative to its folder. "
    "Imports must be built. Call `check` before you say that something is proved."
)


def mcp_server(tools: Tools) -> MCPServer[None]:
    server: MCPServer[None] = MCPServer(
        "refold", instructions=INSTRUCTIONS, version=version("refold"), log_level=None
    )
    for tool in (tools.check, tools.try_proofs, tools.goals, tools.search_lemmas, tools.repair):
        hints = ToolAnnotations(read_only_hint=tool != tools.repair, open_world_hint=False)
        server.add_tool(_explaining(tool), description=getdoc(tool), annotations=hints)
    return server


def _explaining(tool: Callable[..., Awaitable[Document]]) -> Callable[..., Awaitable[Document]]:
    """The SDK hides the message of any exception but its own."""

    @wraps(tool)
    async def call(**arguments: object) -> Document:
        try:
            return await tool(**arguments)
        except (RefoldError, Interrupted) as error:
            raise ToolError(str(error)) from None

    return call
