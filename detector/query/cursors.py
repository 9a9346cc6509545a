"""A cursor is the place of a page's last item. So what comes or goes meanwhile shifts no later page."""

import base64

import msgspec

from detector.engine.incidents.register import Rank
from detector.query.errors import BadParameter

Position = tuple[Rank, str, str]  # an item's rank, its cluster, and its key there; the lowest is listed first


def cursor_of(position: Position) -> str:
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(position)).decode().rstrip("=")


def position_of(cursor: str) -> Position | None:
    if not cursor:
        return None
    try:
        position: Position = msgspec.msgpack.decode(base64.urlsafe_b64decode(cursor + "=="), type=Position)
    except ValueError:
        raise BadParameter("cursor", "expected the `next` of an earlier answer") from None
    return position
