"""A SOCKS5 and an HTTP proxy on loopback. Whatever host is asked for, they lead to one loopback port."""

import asyncio
import contextlib


async def _socks5(reader, writer):
    _, methods = await reader.readexactly(2)
    credentials = ()
    if 2 in await reader.readexactly(methods):
        writer.write(b"\x05\x02")
        await reader.readexactly(1)
        credentials = (await _counted(reader), await _counted(reader))
        writer.write(b"\x01\x00")
    else:
        writer.write(b"\x05\x00")
    assert await reader.readexactly(4) == b"\x05\x01\x00\x03", "the name is for the proxy to resolve"
    host = await _counted(reader)
    await reader.readexactly(2)
    writer.write(b"\x05\x00\x00\x01" + bytes(6))
    return host, *credentials


async def _counted(reader):
    return (await reader.readexactly((await reader.readexactly(1))[0])).decode()


async def _http(reader, writer):
    target = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return (target.partition(":")[0],)


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(chunk)


@contextlib.asynccontextmanager
async def proxy(scheme, port):
    """Yields its address, and a list of what each client asked for: a host, and any user and password."""
    asked = []

    async def serve(reader, writer):
        asked.append(await {"socks5": _socks5, "http": _http}[scheme](reader, writer))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
