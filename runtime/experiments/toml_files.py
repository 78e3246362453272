"""Reading the TOML files of an experiment, and the prompt templates that they name."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from refold.events.errors import RefoldError
from refold.events.runs import Template
from refold.runtime.files.text import read_text

T = TypeVar("T")

MOST_TEMPLATE_CHARS = 200_000


def read_toml(path: Path) -> dict[str, Any]:
    text = _read_lines(path)
    try:
        return lower_keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        unseen = " The file has no-break spaces, which are not spaces in TOML." if "\xa0" in text else ""
        raise RefoldError(f"{path}: {error}.{unseen}") from None
    except RecursionError:
        raise RefoldError(f"{path}: the TOML is nested too deeply.") from None


def _read_lines(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path))


def lower_keys(table: Mapping[str, Any], *, are_names: bool = False) -> dict[str, Any]:
    """Keys in any letter case, without those whose value is None."""
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = key if are_names else key.lower().replace("-", "_")
        if name in lowered:
            raise RefoldError(f"the setting {key!r} is given twice, in different spellings. Keep one.")
        if isinstance(value, Mapping) and name != "extra":  # whose keys are the provider's
            lowered[name] = lower_keys(value, are_names=name == "options")
        elif value is not None:
            lowered[name] = msgspec.to_builtins(value, enc_hook=_plain)
    return lowered


def _plain(value: Any) -> object:
    """Of a path, a range, or numpy's arrays and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else str(value)


def conformed(value: object, shape: type[T], what: str) -> T:
    """A value from a user's file or program, which no type checker has seen, as the log can read it back."""
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=_plain), shape)
    except msgspec.ValidationError as error:
        raise RefoldError(f"{what}: {str(error).replace('$.', '')}.") from None
    except RefoldError as error:
        raise RefoldError(f"{what}: {error}") from None


def with_templates(stated: dict[str, Any], folder: Path, place: str) -> dict[str, Any]:
    """The settings, with the run's template and each model's read and checked. Paths start at `folder`."""
    options = stated.get("options")
    for table in (stated, *(options.values() if isinstance(options, dict) else ())):
        if isinstance(table, dict) and table.get("template") is not None:
            table["template"] = _template(table["template"], folder, place)
    return stated


def _template(given: object, folder: Path, place: str) -> Template:
    from refold.runtime.episodes.prompts.templates import validate

    if isinstance(given, str):
        path = _find_template(given, folder)
        place = str(path)
        given = read_toml(path) if path.suffix.lower() == ".toml" else {"prompt": _read_lines(path)}
    template = conformed(given, Template, place)
    if len(template.prompt + template.system) > MOST_TEMPLATE_CHARS:
        raise RefoldError(f"{place}: a template may have {MOST_TEMPLATE_CHARS:,} characters at most.")
    validate(template, place)
    return template


def _find_template(name: str, folder: Path) -> Path:
    """A user's file, or else one that refold ships."""
    if (path := folder / Path(name).expanduser()).is_file():
        return path
    provers = Path(str(files("refold.runtime.episodes.prompts").joinpath("provers")))
    shipped = {each.stem: each for each in provers.glob("*.toml")}
    if name.lower() not in shipped:
        raise RefoldError(f"{path}: no such template. Give a file, or one of {', '.join(sorted(shipped))}.")
    return shipped[name.lower()]
