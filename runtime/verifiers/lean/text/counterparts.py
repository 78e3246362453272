"""Which of a task's commands those of a reply stand for."""

from collections.abc import Iterable, Sequence

from refold.runtime.verifiers.lean.text.outline import SCOPING, THEOREMS, Command
from refold.runtime.verifiers.lean.text.tokens import words

_QUERIES = ("#print", "#check")

Handle = tuple[str, ...]


class Counterparts:
    def __init__(self, commands: Sequence[Command], targets: Sequence[Command]) -> None:
        self._by_handle = _by_handle(commands)
        self._targets = targets
        self.is_target = frozenset(targets).__contains__

    def of(self, commands: Sequence[Command]) -> dict[Command, Command]:
        """For each declaration that stands for one of the task's, that one."""
        found: dict[Command, Command] = {}
        for handle, given in _by_handle(each for each in commands if each.name).items():
            alike = self._by_handle.get(handle, [])
            if given[0].anonymous:
                found.update(zip(given, self._aligned(given, alike), strict=False))
            else:
                found.update((each, original) for each in given if (original := self._named(each, alike)))
        return found

    def is_echo(self, command: Command) -> bool:
        if command.kind in SCOPING or command.kind in _QUERIES:
            return True
        return not command.name and _handle(command) in self._by_handle

    def _named(self, command: Command, alike: Sequence[Command]) -> Command | None:
        """An excerpt may leave its namespace out."""
        alike = [each for each in alike if f".{each.name}".endswith(f".{command.name}")]
        restated = [each for each in alike if claim(each) == claim(command)]
        meant = {command.name, self._targets[0].namespace + command.name}
        changed = [each for each in alike if self.is_target(each) or each.name in meant]
        return max(
            restated or changed, key=lambda each: (each.name in meant, self.is_target(each)), default=None
        )

    def _aligned(self, given: Sequence[Command], alike: Sequence[Command]) -> Sequence[Command]:
        """Examples of one statement differ only in their order: take the run that fits around a target."""

        def fit(run: Sequence[Command]) -> tuple[bool, int]:
            others = (pair for pair in zip(given, run, strict=False) if not self.is_target(pair[1]))
            return any(map(self.is_target, run)), sum(words(a.lexed) == words(b.lexed) for a, b in others)

        starts = range(max(len(alike) - len(given), 0) + 1)
        return max((alike[start : start + len(given)] for start in starts), key=fit)


def claim(command: Command) -> list[str]:
    """A statement without its keyword and name, which a reply may spell in another way."""
    return command.statement[1 if command.anonymous else 2 :]


def restates(original: Command, command: Command) -> bool:
    """Whether a neighbour is only echoed. Its proof may be left out, as it is in an excerpt."""
    if original.kind in THEOREMS:
        return claim(original) == claim(command)
    return words(original.tokens[original.keyword + 2 :]) == words(command.tokens[command.keyword + 2 :])


def _by_handle(commands: Iterable[Command]) -> dict[Handle, list[Command]]:
    found: dict[Handle, list[Command]] = {}
    for command in commands:
        found.setdefault(_handle(command), []).append(command)
    return found


def _handle(command: Command) -> Handle:
    """What an echo of a command is known by, wherever it stands."""
    if command.anonymous:
        return tuple(command.statement)
    return ("named", command.name.rpartition(".")[2]) if command.name else tuple(words(command.lexed))
