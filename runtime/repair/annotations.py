"""A result as the workflow commands that GitHub Actions shows beside a pull request's lines."""

from collections.abc import Iterator
from pathlib import Path

from refold.runtime.repair.diffs import repository_of
from refold.runtime.repair.results import Repair

_IN_MESSAGES = {ord(each): f"%{ord(each):02X}" for each in "%\r\n"}
_IN_PROPERTIES = _IN_MESSAGES | {ord(each): f"%{ord(each):02X}" for each in ":,"}


def annotations(result: Repair) -> Iterator[str]:
    """What is left is an error, an edit to review a warning, and any other repair a notice."""
    root = Path(result.root)
    folder = root.relative_to(repository_of(root) or root)
    for file in result.files:
        path = (folder / file.path).as_posix()
        for each in file.repaired:
            level, title = ("warning", "review") if each in file.review else ("notice", "repaired")
            message = "; ".join(each.changes) or "refold found a proof"
            yield _command(level, path, each.line, f"{title} {each.declaration}", message)
        for left in file.left:
            yield _command("error", path, left.line, f"left {left.declaration or 'unrepaired'}", left.reason)


def _command(level: str, path: str, line: int | None, title: str, message: str) -> str:
    given = {"file": path, "line": line, "title": title}
    properties = ",".join(
        f"{key}={str(value).translate(_IN_PROPERTIES)}" for key, value in given.items() if value
    )
    return f"::{level} {properties}::{message.translate(_IN_MESSAGES)}"
