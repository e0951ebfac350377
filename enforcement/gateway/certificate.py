"""The gateway's own certificate, read again when it is renewed."""

import asyncio
import logging
import ssl
from pathlib import Path

from tenants.config import PREFIX, ConfigError

log = logging.getLogger(__name__)

_CHECK_SECONDS = 30


class Certificate:
    def __init__(self, certificate: Path, key: Path) -> None:
        self._files = (certificate, key)
        self._loaded: list[bytes] = []
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.set_alpn_protocols(["http/1.1"])
        try:
            self.load()
        except OSError as error:
            raise ConfigError(
                f"{PREFIX}GATEWAY_CERT_FILE and {PREFIX}GATEWAY_KEY_FILE must name a PEM certificate "
                f"and its key: {error}"
            ) from None

    def load(self) -> None:
        found = [path.read_bytes() for path in self._files]
        if found != self._loaded:
            # Try a spare context first: a mismatched pair would leave the real one with no key.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.context):
                context.load_cert_chain(*self._files)
            self._loaded = found

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            try:
                self.load()
            except OSError as error:
                log.warning("keeping the old certificate, as the new one cannot be read: %s", error)
