"""The sample files of lm-evaluation-harness and the logs of Inspect, as rows of problems."""

import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from refold.events.base import Record
from refold.events.errors import RefoldError
from refold.runtime.files.rows import Row
from refold.runtime.files.text import MAX_FILE_BYTES, read_text

_INSPECT_JSON = re.compile(rb'\W*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":')


class _Choice(Record, frozen=True):
    message: dict[str, Any]
    stop_reason: str = "stop"


class _Output(Record, frozen=True):
    choices: tuple[_Choice, ...] = ()


class _InspectSample(Record, frozen=True):
    id: int | str
    epoch: int
    input: str | list[dict[str, Any]]
    target: str | list[str] = ""
    output: _Output = _Output()
    metadata: dict[str, Any] | None = None


def unnested(rows: Iterable[Row]) -> Iterator[Row]:
    """Rows of lm-evaluation-harness become plain ones. It writes each again for every filter of its task."""
    first_filter = None
    for row in rows:
        if not ("resps" in row.values and isinstance(doc := row.values.get("doc"), dict)):
            yield row
        elif row.label("filter") == (first_filter := first_filter or row.label("filter")):
            yield _harness_row(row, {key.lower(): value for key, value in doc.items()})


def _harness_row(row: Row, doc: dict[str, Any]) -> Row:
    responses = row.items("resps")
    replies = [reply for each in responses for reply in (each if isinstance(each, list) else [each])]
    if any(isinstance(reply, list) for reply in replies):
        raise row.error(
            "this task scored given choices and generated nothing. Run one of type generate_until."
        )
    prompt = row.values.get("arguments")
    while isinstance(prompt, dict | list) and prompt:
        prompt = next(iter(prompt.values() if isinstance(prompt, dict) else prompt))
    values = {
        "id": row.values.get("doc_id"),
        "problem": doc.get("problem") or doc.get("question") or prompt,
        "gold": row.values["target"] if row.has("target") else doc.get("answer"),
        "subject": doc.get("subject") or doc.get("type"),
        "samples": replies,
    }
    return replace(row, values=values)


def is_inspect_log(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return path.suffix.lower() == ".eval"
    with path.open("rb") as file:
        return bool(_INSPECT_JSON.match(file.read(200)))


def inspect_rows(path: Path) -> Iterator[Row]:
    """One row for each reply, in the order of the epochs. A reply that was cut off gives no answer."""
    try:
        samples = [msgspec.convert(each, _InspectSample) for each in _inspect_samples(path)]
    except (ValueError, RecursionError) as error:
        raise RefoldError(f"{path}: not a whole Inspect log: {error}.") from None
    for number, sample in enumerate(sorted(samples, key=lambda sample: sample.epoch), 1):
        subject = (sample.metadata or {}).get("subject")
        values = {"id": sample.id, "problem": sample.input, "gold": sample.target, "subject": subject}
        place = f"{path}: sample {sample.id}, epoch {sample.epoch}"
        for choice in sample.output.choices:
            is_cut_off = choice.stop_reason in ("max_tokens", "model_length", "content_filter")
            yield Row(path, number, place, values | {"sample": "" if is_cut_off else choice.message})


def _inspect_samples(path: Path) -> Iterator[object]:
    """Python's own parser reads the NaN that Inspect writes for a missing score."""
    if path.suffix.lower() == ".json":
        yield from json.loads(read_text(path)).get("samples") or ()
        return
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was tried again is there twice, and the later one counts.
            for entry in {each.filename: each for each in archive.infolist()}.values():
                if entry.file_size > MAX_FILE_BYTES:
                    raise ValueError(f"{entry.filename} is over 2 GiB")
                if re.fullmatch(r"samples/.+\.json", entry.filename):
                    yield json.loads(archive.read(entry))
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(error) from None
    except OSError as error:
        raise RefoldError(f"{path}: {error.strerror}.") from None
