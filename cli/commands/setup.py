import anyio

from refold.cli.options import Json
from refold.cli.output import print_json, say
from refold.runtime.service.installation import set_up


def command(*, json: Json = False) -> None:
    """Install Lean into your cache, unless you have one, and build the warm worker for it.

    Example: `refold setup`
    """
    findings = anyio.run(set_up)
    if json:
        print_json(findings)
    else:
        for finding in findings:
            say(f"{finding.subject}: {finding.detail}")
