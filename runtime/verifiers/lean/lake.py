"""Running Lake without letting it fetch, move or update a project's dependencies."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from refold.events.errors import RefoldError
from refold.runtime.verifiers import process
from refold.runtime.verifiers.lean.toolchain import SETUP_LIMITS, Toolchain, find_toolchain

MANIFEST = "lake-manifest.json"
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "LAKE_NO_CACHE": "true"}
_FETCH = "Run `lake update` or `lake build` there first: refold never fetches or moves a dependency."


async def run_lake(root: Path, *arguments: str | Path) -> process.Finished:
    """Lake sees each dependency as the folder that is there, at whatever commit the user left it."""
    toolchain = await find_toolchain(root)
    had_manifest = (root / MANIFEST).exists()
    clones = _clones(root) if had_manifest else []
    if not had_manifest and _requires_a_clone(root):
        raise RefoldError(f"{root}: its dependencies have not been fetched. {_FETCH}")
    with TemporaryDirectory(prefix="refold-") as scratch:
        flags = await _leaving_alone(toolchain, clones, Path(scratch))
        command = [toolchain.program("lake"), *flags, *arguments]
        try:
            return await process.run(command, SETUP_LIMITS, cwd=root, env=toolchain.environment | _OFFLINE)
        finally:
            if not had_manifest and arguments[0] != "build":
                (root / MANIFEST).unlink(missing_ok=True)


def lakefile(root: Path) -> Path:
    """Lake prefers the Lean one."""
    return root / "lakefile.lean" if (root / "lakefile.lean").exists() else root / "lakefile.toml"


def _clones(root: Path) -> list[tuple[Path, dict[str, Any]]]:
    """The dependencies that come from git, each with its folder."""
    try:
        manifest = json.loads((root / MANIFEST).read_bytes())
        packages = root / (manifest.get("packagesDir") or ".lake/packages")
        clones = [
            (packages / re.sub("[«»]", "", entry["name"]), entry)
            for entry in manifest.get("packages", ())
            if entry.get("type") == "git"
        ]
    except (ValueError, AttributeError, KeyError) as error:
        raise RefoldError(f"{root / MANIFEST}: Lake cannot load it: {error}.") from None
    for folder, entry in clones:
        if not folder.is_dir():
            raise RefoldError(f"{root}: its dependency {entry['name']} is not in {folder.parent}. {_FETCH}")
    return clones


def _requires_a_clone(root: Path) -> bool:
    text = lakefile(root).read_text(errors="replace") if lakefile(root).exists() else ""
    in_toml = re.search(r"^\[\[require\]\][^\[]*?^(git|scope|rev|version) *=", text, re.MULTILINE)
    return bool(in_toml or re.search(r'^require\s+("|\S+\s+(from\s+git|@))', text, re.MULTILINE))


async def _leaving_alone(
    toolchain: Toolchain, clones: list[tuple[Path, dict[str, Any]]], scratch: Path
) -> list[str]:
    if not clones:
        return []
    if toolchain.release < (4, 16):  # it has no way to be told, so it must find nothing to change
        for folder, entry in clones:
            await _require_pinned(folder, entry)
        return []
    packages = [
        entry | {"type": "path", "dir": str(folder / (entry.get("subDir") or ""))} for folder, entry in clones
    ]
    (scratch / MANIFEST).write_text(json.dumps({"version": "1.1.0", "packages": packages}))
    return [f"--packages={scratch / MANIFEST}"]


async def _require_pinned(folder: Path, entry: dict[str, Any]) -> None:
    for key, query in (("rev", ("rev-parse", "HEAD")), ("url", ("remote", "get-url", "origin"))):
        found = (await process.run(["git", *query], SETUP_LIMITS, cwd=folder)).output.strip()
        if found != entry[key]:
            raise RefoldError(f"{folder}: it has {found} where {MANIFEST} has {entry[key]}. {_FETCH}")
