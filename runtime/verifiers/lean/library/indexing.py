"""The index of one package, such as `Init` or `Mathlib`. It is kept on disk, and renewed module by module."""

import fcntl
import os
import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from anyio import to_thread

from refold.events.base import Record, digest
from refold.events.errors import RefoldError
from refold.runtime.files.text import cache_folder, replacing
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.building import BuildFailed, build_program
from refold.runtime.verifiers.lean.imports import Stamp, stamp
from refold.runtime.verifiers.lean.library import terms
from refold.runtime.verifiers.lean.library.constants import Binder, BinderKind, Constant, Deprecation, Kind
from refold.runtime.verifiers.lean.library.fields import Postings
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, Toolchain
from refold.runtime.verifiers.sandbox import Access

PROGRAM = Path(__file__).resolve().parent / "Index.lean"
FORMAT = digest("1", PROGRAM.read_text(encoding="utf-8"))  # raise the number when what is stored changes
MAX_CITED = 60  # a proof that cites more says little about any of them

_BINDERS: dict[str, BinderKind] = {"(": "explicit", "{": "implicit", "⦃": "strict", "[": "instance"}
_GENERATED = re.compile(
    r"\.(?:(?:match|proof|eq)_\d+|eq_def|eq_unfold|sizeOf_spec|injEq|noConfusion(?:Type)?|ctorIdx|ctorElim\w*"
    r"|i?below(?:_\d+)?|b[rR]ecOn(?:_\d+)?|binductionOn|congr_simp|(?:induct|fun_cases)_unfolding)(?:\.|$)"
)
_STANDS_FOR = re.compile(r"\.(?:_simp_\d+|eq_\d+|eq_def)$")
_PLUMBING = re.compile(r"Lean\.|_|.*\.(?:_|inst)|inst")


class Module(Record, frozen=True, array_like=True):
    stamp: Stamp
    readable: bool = False
    imports: Sequence[str] = ()
    private_imports: Sequence[str] = ()  # those that a `module` file does not see through it
    tactics: Sequence[str] = ()
    names: Sequence[str] = ()
    constants: bytes = b""  # a list of `Constant`, decoded when one of them is wanted
    flags: bytes = b""  # a byte a constant, of the bits below
    types: bytes = b""  # 32 bits a constant: the hash of its type, in which binders' names do not count
    postings: Mapping[str, Postings] = {}  # by field: those of `Fields`, and `cited`


THEOREM, DEFINITION, INSTANCE, DEPRECATED = 1, 2, 4, 8


class Package(Record, frozen=True):
    modules: Mapping[str, Module] = {}
    builtin_tactics: Sequence[str] = ()


class _Described(Record, frozen=True, array_like=True):
    name: str
    kind: Kind
    binders: list[str]
    type_hash: int
    mentions: list[str]
    left: list[str]
    right: list[str]
    cited: list[str]


class _Summary(Record, frozen=True):
    """One line from Index.lean."""

    imports: list[tuple[str, str]]
    constants: list[_Described]
    deprecations: list[tuple[str, str | None, str | None, str | None]]
    simp: set[str]
    instances: set[str]
    protected: set[str]
    exposed: set[str]
    tactics: list[str]


class Built(Record, frozen=True):
    modules: dict[str, Stamp]
    folders: dict[Path, Stamp]

    def is_current(self) -> bool:
        """Lean puts a new `.olean` in the old one's place, which changes its folder."""
        return all(stamp(folder) == known for folder, known in self.folders.items())


def find_built(root: Path, name: str) -> Built:
    """The modules of the package `name`, under a folder of the search path."""
    folders = {each: stamp(each) for each in (root, root / name)}
    files = [f"{root / name}.olean"]
    for folder, inner, names in os.walk(root / name, followlinks=True):
        folders |= {Path(folder, each): stamp(Path(folder, each)) for each in inner}
        files += [f"{folder}/{each}" for each in names if each.endswith(".olean")]
    stamps = {
        file.removeprefix(f"{root}/").removesuffix(".olean"): stamp(Path(file)) for file in sorted(files)
    }
    return Built({path.replace("/", "."): each for path, each in stamps.items() if each}, folders)


async def load_package(toolchain: Toolchain, root: Path, name: str, built: Mapping[str, Stamp]) -> Package:
    """The stored index, after Lean has described the modules that are new or were built again."""
    record = (
        cache_folder() / "libraries" / toolchain.version / FORMAT[:8] / f"{name}-{digest(str(root))[:16]}"
    )
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        with record.with_name(f"{record.name}.lock").open("w") as lock:
            await to_thread.run_sync(fcntl.flock, lock, fcntl.LOCK_EX, abandon_on_cancel=True)
            stored = await to_thread.run_sync(_read, record)
            kept = {each: known for each, known in stored.modules.items() if known.stamp == built.get(each)}
            stale = {each: built[each] for each in built if each not in kept}
            if not stale:
                return Package(kept, stored.builtin_tactics)
            fresh = await _index(toolchain, root, stale)
            package = Package(dict(sorted({**kept, **fresh.modules}.items())), fresh.builtin_tactics)
            with replacing(record) as partial:
                partial.write_bytes(msgspec.msgpack.encode(package))
            return package
    except OSError as error:
        raise RefoldError(f"{record}: cannot keep the index of {name}: {error.strerror}.") from None


def _read(record: Path) -> Package:
    try:
        return msgspec.msgpack.decode(record.read_bytes(), type=Package)
    except (FileNotFoundError, msgspec.DecodeError):
        return Package()


async def _index(toolchain: Toolchain, root: Path, stale: Mapping[str, Stamp]) -> Package:
    try:
        program = await build_program(toolchain, PROGRAM.parent, [PROGRAM.stem])
    except BuildFailed as error:
        raise RefoldError(
            f"the program that lists constants does not build on Lean {toolchain.version}: {error}"
        ) from None
    with TemporaryDirectory(prefix="refold-index-") as folder:
        listed, out = Path(folder) / "modules", Path(folder) / "summaries"
        listed.write_text("".join(f"{root.joinpath(*each.split('.'))}.olean\n" for each in stale), "utf-8")
        command: process.Command = [program, listed, out]
        access = Access(read=(toolchain.prefix, program, root), write=(folder,))
        finished = await process.run(command, SETUP_LIMITS, env=toolchain.environment, access=access)
        if finished.status:
            raise RefoldError(
                f"{root}: Lean {toolchain.version} could not list the constants: {finished.cause}"
            )
        modules = await to_thread.run_sync(lambda: dict(_modules(out, stale)))
    builtin = msgspec.json.decode(finished.output.splitlines()[-1], type=list[str])
    return Package(modules, [word for word in builtin if word[0].isalpha() and word != "ident"])


def _modules(out: Path, stale: Mapping[str, Stamp]) -> Iterator[tuple[str, Module]]:
    decoder: msgspec.json.Decoder[_Summary | None] = msgspec.json.Decoder(_Summary | None)
    with out.open("rb") as lines:
        for name, line in zip(stale, lines, strict=True):
            summary = decoder.decode(line)
            yield name, _module(name, stale[name], summary) if summary else Module(stale[name])


def _module(name: str, built: Stamp, summary: _Summary) -> Module:
    described = sorted(
        (each for each in summary.constants if not _GENERATED.search(each.name)), key=lambda each: each.name
    )
    deprecations = {old: Deprecation(new, text, since) for old, new, text, since in summary.deprecations}
    constants = [
        Constant(
            each.name,
            name,
            "instance" if each.name in summary.instances else each.kind,
            tuple(Binder(binder[1:], _BINDERS[binder[0]]) for binder in each.binders),
            deprecations.get(each.name),
            each.name in summary.protected,
            each.name in summary.simp,
            each.name in summary.exposed,
        )
        for each in described
    ]
    exported = {module for module, written in summary.imports if "isExported := false" not in written}
    imports = list(dict.fromkeys(module for module, _ in summary.imports))
    return Module(
        built,
        True,
        imports,
        [module for module in imports if module not in exported],
        [word.split()[0] for word in summary.tactics if word.strip()],
        [each.name for each in constants],
        msgspec.msgpack.encode(constants),
        bytes(map(_flags, constants)),
        array("I", (each.type_hash & 0xFFFFFFFF for each in described)).tobytes(),
        {
            "words": Postings.of(terms.name_terms(each.name) for each in described),
            "mentions": Postings.of(map(terms.last, each.mentions) for each in described),
            "left": Postings.of(map(terms.last, each.left) for each in described),
            "right": Postings.of(map(terms.last, each.right) for each in described),
            "own": Postings.of([terms.last(each.name)] for each in described),
            "cited": Postings.of(map(_citations, described)),
        },
    )


def _flags(constant: Constant) -> int:
    kind = {"theorem": THEOREM, "def": DEFINITION, "instance": INSTANCE}.get(constant.kind, 0)
    return kind | (DEPRECATED if constant.deprecated else 0)


def _citations(constant: _Described) -> list[str]:
    """What its proof or value adds to its type. `simp` cites through auxiliary lemmas."""
    stated = set(constant.mentions)
    cited = (_STANDS_FOR.sub("", name) for name in constant.cited if name not in stated)
    telling = [name for name in cited if not _PLUMBING.match(name)]
    return telling if len(telling) <= MAX_CITED else []
