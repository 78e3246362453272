"""A candidate as one edit of its task's text."""

from collections.abc import Callable


def smallest_edit(old: str, new: str) -> tuple[int, int, str]:
    """The one span of `old` to replace, and its replacement, that give `new`."""
    if old == new:  # so that its id does not depend on the file's length
        return 0, 0, ""
    shortest = min(len(old), len(new))
    head = _longest(shortest, lambda known, more: old[known:more] == new[known:more])
    a, b = len(old), len(new)
    tail = _longest(
        shortest - head, lambda known, more: old[a - more : a - known] == new[b - more : b - known]
    )
    return head, a - tail, new[head : b - tail]


def _longest(limit: int, agree: Callable[[int, int], bool]) -> int:
    """Bisect on slices: comparing a long file character by character would take milliseconds."""
    known = 0
    while known < limit:
        more = (known + limit + 1) // 2
        if agree(known, more):
            known = more
        else:
            limit = more - 1
    return known
