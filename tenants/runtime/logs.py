"""One JSON object per log line, the same in every process."""

import json
import logging
import logging.config
import re
import threading
from datetime import UTC, datetime
from typing import Any

from tenants.config import config

# We log none of these ourselves, but a library's error message can quote one.
_CREDENTIALS = re.compile(
    r"(?<=://)[^\s/@:]*:[^\s/]*(?=@)"  # a URL's user and password
    r"|\ballot_[\w-]{20,}"  # one of our API tokens
    r"|\beyJ[\w-]+\.[\w-]+\.[\w-]*"  # a JSON web token
    r"|(?i:(?<=bearer ))[\w.~+/=-]{16,}"
    r"|(?i:(?<=password=))[^\s&]+"
)


def redact(text: str) -> str:
    return _CREDENTIALS.sub("***", text)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def logging_config() -> dict[str, Any]:
    """Libraries stay at WARNING: below it they log every task, and some log request bodies."""
    ours = ("portal", "worker", "enforcement", "tenants")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {name: {"level": config().log_level} for name in ours},
    }


def _log_crash(crash: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("a thread has crashed", exc_info=crash.exc_value)


def start_logging() -> None:
    logging.config.dictConfig(logging_config())
    logging.captureWarnings(True)
    threading.excepthook = _log_crash
