"""Structured notices about a run. They go to the standard library's `refold` logger, never to standard output."""

import logging

import structlog

notices: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("refold"),
    processors=[structlog.stdlib.filter_by_level, structlog.processors.LogfmtRenderer(key_order=["event"])],
    wrapper_class=structlog.stdlib.BoundLogger,
)
