"""Structured notices about a run, sent to the standard library's `refold` logger."""

import logging

import structlog

notices: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("refold"),
    processors=[structlog.stdlib.filter_by_level, structlog.processors.LogfmtRenderer(key_order=["event"])],
    wrapper_class=structlog.stdlib.BoundLogger,
)
