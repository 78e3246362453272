"""What fails in a long file, kept between commands. Finding it out takes a pass over every proof."""

import re
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from refold.events.base import Record, digest
from refold.events.errors import RefoldError
from refold.runtime.files.text import cache_folder, replacing
from refold.runtime.verifiers.lean.checking import Subject
from refold.runtime.verifiers.lean.imports import Stamp, stamp
from refold.runtime.verifiers.lean.messages import Report

WORTH_KEEPING_SECONDS = 1.0

_READS_THE_WORLD = re.compile(r"include_str|#eval|run_cmd|IO\.")


class _Kept(Record, frozen=True):
    report: Report
    imported: dict[str, Stamp]


async def survey_of_all(subject: Subject) -> Report:
    """It holds for the same text, checker, options and limits, while no import has been edited or built."""
    key = digest(str(subject.workers.executable), subject.text, repr((subject.setting, subject.limits)))
    file = cache_folder() / "surveys" / key
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(file.read_bytes(), type=_Kept)
        if all(stamp(Path(name)) == then for name, then in kept.imported.items()):
            if subject.imported:
                subject.imported.stamps.update({Path(name): then for name, then in kept.imported.items()})
            return kept.report
    began = time.monotonic()
    report = await subject.survey(())
    is_whole = not (report.crash or report.bad_imports or report.work.timed_out)
    if (
        is_whole
        and time.monotonic() - began > WORTH_KEEPING_SECONDS
        and not _READS_THE_WORLD.search(subject.text)
    ):
        stamps = subject.imported.stamps if subject.imported else {}
        with suppress(OSError, RefoldError):  # a cache that cannot be written only costs time
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as partial:
                partial.write_bytes(
                    msgspec.json.encode(_Kept(report, {str(k): v for k, v in stamps.items()}))
                )
    return report
