"""Stand-ins for a cluster's network: Services, an ingress, and names. All of it stays on loopback."""

import asyncio
import threading
from contextlib import suppress


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    writer.close()


class Network:
    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._servers, self._connections = [], set()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        async def close():
            for server in self._servers:
                server.close()
            for connection in self._connections:
                connection.cancel()
            await asyncio.gather(*self._connections, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _listen(self, host, port, find_target, tls=None):
        async def connect(reader, writer):
            try:
                far_reader, far_writer = await asyncio.open_connection(*await find_target(reader, writer))
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
            except (OSError, LookupError, EOFError):  # no endpoint, or no such name
                pass
            finally:
                writer.close()

        def accept(reader, writer):
            self._connections.add(task := self._loop.create_task(connect(reader, writer)))
            task.add_done_callback(self._connections.discard)

        starting = asyncio.start_server(accept, host, port, ssl=tls)
        self._servers.append(asyncio.run_coroutine_threadsafe(starting, self._loop).result())
        return self._servers[-1].sockets[0].getsockname()

    def relay(self, choose, host="127.0.0.1", port=0, tls=None):
        """Passes each connection to the address that `choose` gives. With `tls`, it terminates TLS."""

        async def find_target(*_):
            return choose()

        return self._listen(host, port, find_target, tls)

    def proxy(self, addresses):
        """The URL of an HTTPS proxy that knows these names, and no others."""

        async def find_target(reader, writer):
            name = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().rpartition(":")[0]
            target = addresses[name]
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return target

        return "http://{}:{}".format(*self._listen("127.0.0.1", 0, find_target))
