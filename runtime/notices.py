"""Notices about a run, sent to the standard library's `refold` logger: a phrase, then its details."""

import logging

import structlog
from structlog.typing import EventDict, WrappedLogger

_DETAILS = structlog.processors.LogfmtRenderer(bool_as_flag=False)


def _render(logger: WrappedLogger, level: str, details: EventDict) -> str:
    phrase: str = details.pop("event")
    return f"{phrase} ({_DETAILS(logger, level, details)})" if details else phrase


notices: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("refold"),
    processors=[structlog.stdlib.filter_by_level, _render],
    wrapper_class=structlog.stdlib.BoundLogger,
)
