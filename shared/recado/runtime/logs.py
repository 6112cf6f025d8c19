"""One stream of log lines, ours and the libraries', with secrets masked."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict

from recado.rules.secrets import mask_text
from recado.runtime.settings import Settings

# The Kafka client logs every retry of what it goes on to mend; we report what it can't.
_LIBRARY_LEVELS = {
    "aiokafka": logging.CRITICAL,
    "alembic": logging.WARNING,
    "faust": logging.WARNING,
    "httpx": logging.WARNING,
    "mode": logging.WARNING,
    "sqlalchemy": logging.CRITICAL,
    "uvicorn": logging.WARNING,
}


def configure_logs(service: str, settings: Settings) -> None:
    stamp: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*stamp, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )

    def finish(_logger: object, _level: str, line: EventDict) -> EventDict:
        masked = {k: mask_text(v) if isinstance(v, str) else v for k, v in line.items()}
        return {**masked, "service": service} if settings.log_format == "json" else masked

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamp,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                finish,
                structlog.processors.JSONRenderer()
                if settings.log_format == "json"
                else structlog.dev.ConsoleRenderer(
                    colors=False, exception_formatter=structlog.dev.plain_traceback
                ),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=settings.log_level.upper(), force=True)
    logging.captureWarnings(True)
    if settings.log_level != "debug":
        for library, level in _LIBRARY_LEVELS.items():
            logging.getLogger(library).setLevel(level)


def log_crash(what: str, error: BaseException, **context: object) -> None:
    """Log where an error came from, but not its words, which may quote an event's secrets."""
    structlog.get_logger().error(what, error=type(error).__name__, where=origin(error), **context)


def origin(error: BaseException) -> str:
    return "".join(traceback.format_tb(error.__traceback__, limit=-4))
