"""A Dafny file as declarations, and which of them may use which."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property, lru_cache

from refold.runtime.verifiers.dafny.members import CALLABLES, Member, read_members
from refold.runtime.verifiers.dafny.tokens import Source, is_word
from refold.runtime.verifiers.dafny.tree import RESERVED

# With any of these, a declaration can depend on one that it never names.
_IMPLICIT = frozenset({"extends", "refines", "replaces", "autocontracts", "AutoContracts", "iterator"})
_CALLED_BY_FAILURE = ("IsFailure", "PropagateFailure", "Extract")  # by `:-`


def declared_names(member: Member) -> set[str]:
    """Its own name. Datatypes, fields and imports declare several."""
    if member.kind == "var":
        return {binder.name for binder in member.node.all("binder")}
    if member.kind in ("datatype", "codatatype", "import"):
        return {part for part in member.node.parts() if isinstance(part, str) and is_word(part)} - RESERVED
    return {member.simple}


class Program:
    def __init__(self, text: str, *, printed: bool = False) -> None:
        self.source = Source(text, printed=printed)
        self.members = read_members(self.source)
        self.callables = {member.name: member for member in self.members if member.kind in CALLABLES}
        self.named = {member.name: member for member in self.members if member.simple}
        self.words = {token for token in set(self.source.tokens) if is_word(token)}
        self.has_implicit_uses = not _IMPLICIT.isdisjoint(self.words)
        self._uses: dict[Member, set[Member]] = {}

    @cached_property
    def declared(self) -> dict[str, list[Member]]:
        """The members that may declare each simple name."""
        declared = defaultdict(list)
        for member in self.members:
            for name in declared_names(member):
                declared[name].append(member)
        return dict(declared)

    @cached_property
    def ghost_fields(self) -> dict[tuple[str, ...], set[str]]:
        """By the scope of their class."""
        fields: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for member in self.members:
            if member.kind == "var" and member.has_modifier("ghost"):
                fields[member.scope] |= declared_names(member)
        return dict(fields)

    @cached_property
    def _scoped(self) -> dict[tuple[str, ...], Member]:
        return {(*member.scope, member.simple): member for member in self.members}

    def containers(self, member: Member) -> list[Member]:
        scopes = (member.scope[:length] for length in range(1, len(member.scope) + 1))
        return [self._scoped[scope] for scope in scopes]

    def module_of(self, member: Member) -> str:
        """The full name of the module around it; empty at the top level."""
        return next((at.name for at in reversed(self.containers(member)) if at.kind == "module"), "")

    def resolve(self, name: str, user: Member, *, qualified: bool) -> list[Member]:
        """Every declaration that a name may stand for. Without types, that may be more than one."""
        if not (qualified or self.has_implicit_uses):
            in_type = user.scope and self._scoped[user.scope].kind != "module"
            scopes = (user.scope, user.scope[:-1]) if in_type else (user.scope,)
            # A field does not hide a type of its name.
            found = [each for scope in scopes if (each := self._scoped.get((*scope, name)))]
            if found:
                return found[:1] + [each for each in found[1:] if each.kind not in CALLABLES]
        return self.declared.get(name, [])

    def uses(self, member: Member) -> set[Member]:
        if member not in self._uses:
            self._uses[member] = self.named_in(member.node.tokens, member)
        return self._uses[member]

    def named_in(self, tokens: list[str], user: Member) -> set[Member]:
        """Every declaration that a part of a member may use, even one that `new` or `:-` calls unnamed."""
        mentions = {(token, before == ".") for before, token in zip(["", *tokens], tokens, strict=False)}
        mentions |= {(name, True) for name in _CALLED_BY_FAILURE if ":-" in tokens}
        found = {
            used
            for token, qualified in mentions
            for name in {token, token.removeprefix("reveal_")}
            if name in self.declared
            for used in self.resolve(name, user, qualified=qualified)
        }
        if "new" in tokens:
            is_aliased = any(used.kind == "type" for used in found)
            constructors = (each for each in self.declared.get("constructor", []) if each.scope)
            found |= {each for each in constructors if is_aliased or each.scope[-1] in tokens}
        return found

    def reach(self, members: Iterable[Member], avoiding: Container[Member] = ()) -> set[Member]:
        """The members, and all that they use at any remove."""
        pending = [member for member in members if member not in avoiding]
        reached = set(pending)
        while pending:
            fresh = [used for used in self.uses(pending.pop()) - reached if used not in avoiding]
            reached.update(fresh)
            pending += fresh
        return reached

    def users(self, members: Iterable[Member], among: Iterable[Member]) -> set[Member]:
        """The members, and all that use them at any remove."""
        direct = defaultdict(list)
        for user in among:
            for used in self.uses(user):
                direct[used].append(user)
        pending = list(members)
        found = set(pending)
        while pending:
            fresh = [user for user in direct[pending.pop()] if user not in found]
            found.update(fresh)
            pending += fresh
        return found

    @cached_property
    def _starts(self) -> list[int]:
        return [member.node.start for member in self.members]

    def member_at(self, offset: int) -> Member | None:
        index = bisect_right(self._starts, offset) - 1
        return self.members[index] if index >= 0 and offset <= self.members[index].node.end else None


@lru_cache(maxsize=32)
def read(text: str, *, printed: bool = False) -> Program:
    return Program(text, printed=printed)
