"""What all answers have in common: they are compressed, never cached, and not sent again to one who has them."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from aiohttp import ETag, web

_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "Vary": "Accept, Accept-Encoding"}


def respond(body: str | bytes, content_type: str, status: int = HTTPStatus.OK) -> web.Response:
    data = body.encode(errors="replace") if isinstance(body, str) else body
    charset = "utf-8" if isinstance(body, str) else None
    response = web.Response(body=data, status=status, content_type=content_type, charset=charset, headers=_HEADERS)
    response.enable_compression()
    return response


async def respond_if_changed(
    request: web.Request, version: str, render: Callable[[], str | bytes], content_type: str
) -> web.Response:
    """Answers 304 if the client has this `version`, and otherwise with what `render` gives.

    The tag is weak, since two answers with one `version` may differ in what time they say it is.
    """
    if any(tag.value == version for tag in request.if_none_match or ()):
        response = web.Response(status=HTTPStatus.NOT_MODIFIED, headers=_HEADERS)
    else:
        response = respond(await asyncio.to_thread(render), content_type)
    response.etag = ETag(version, is_weak=True)
    return response
