"""What is known of one imported constant."""

from typing import Literal

from refold.events.base import Record

Kind = Literal["theorem", "def", "instance", "inductive", "constructor", "recursor", "axiom", "opaque"]
BinderKind = Literal["explicit", "implicit", "strict", "instance"]


class Binder(Record, frozen=True, array_like=True):
    name: str
    kind: BinderKind


class Deprecation(Record, frozen=True, array_like=True):
    new_name: str | None
    text: str | None
    since: str | None


class Constant(Record, frozen=True, array_like=True):
    name: str  # in full
    module: str
    kind: Kind
    binders: tuple[Binder, ...]  # every leading `∀` and `→` of its type
    deprecated: Deprecation | None
    protected: bool
    simp: bool  # marked so in its own module
    exposed: bool  # a definition that a `module` file can unfold without `import all`
