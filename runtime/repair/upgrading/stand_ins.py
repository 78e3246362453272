"""What is built in place of a command that is left, so that the files that import it can be upgraded too.

A stand-in is only ever in refold's copy of the project.
"""

from refold.events.files import StandIn
from refold.runtime.repair.mending.commands import Command

_SILENCED = "#guard_msgs (drop all) in\n"


def stand_in_for(command: Command) -> StandIn:
    """A theorem keeps its statement. Anything else declares what Lean makes of it in spite of its errors."""
    if command.is_stated and (statement := command.signature):
        text = f"{_SILENCED}{command.text[command.start : statement.span.end]} := sorry"
    elif any(fault.is_of_syntax for fault in command.errors):
        text = ""
    else:
        text = _SILENCED + command.text[command.start : command.end]
    return StandIn(command.start, command.end, text, command.is_stated)
