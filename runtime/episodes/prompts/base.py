"""What the built-in prompts and users' templates share: their sizes, and how a reply to them is read."""

from collections.abc import Iterator

from refold.events.base import Record
from refold.runtime.models.base import Brief, Reply
from refold.runtime.models.limits import SMALLEST_CONTEXT_CHARS
from refold.runtime.models.replies.extraction import extract_code

MESSAGE_CHARS = 6_000


class Prompt(Record, frozen=True):
    system: str
    text: str
    stable: int  # how many of its first characters every call for this task repeats


class Sizes(Record, frozen=True):
    """In characters."""

    file: int  # the most of the file that is shown, whatever it takes to show the targets
    excerpt: int  # what is shown beside the targets, and the definitions in their statements
    shrunk: bool = False  # the model has turned a longer prompt away

    @property
    def messages(self) -> int:
        """For what the verifier says of one file."""
        return min(max(self.file // 4, 500), MESSAGE_CHARS)


class Prompter:
    """One task's prompts."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes

    def write(self, brief: Brief, sizes: Sizes) -> Prompt:
        raise NotImplementedError

    def prompts(self, brief: Brief) -> Iterator[Prompt]:
        """The prompt, then ever shorter ones for a model that turns out not to have room for it."""
        last = self.write(brief, self.sizes)
        yield last
        room = self.sizes.file
        while (room := room // 2) >= SMALLEST_CONTEXT_CHARS:
            shorter = self.write(brief, Sizes(room, min(self.sizes.excerpt, room), shrunk=True))
            if len(shorter.text) < len(last.text):
                yield (last := shorter)

    def code(self, brief: Brief, reply: Reply) -> str | None:
        """The code that a reply offers. One that was cut off or refused offers none."""
        if reply.stop != "end":
            return None
        task = brief.task
        parent = brief.parent.text(task)
        broken = task.text if brief.parent.check.verdict == "solved" else parent
        return extract_code(reply.text, task.language, task.required, parent=parent, broken=broken)
