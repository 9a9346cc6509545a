import contextlib

import pytest

from detector.web import peers, snapshots
from tests.web.site import Site


@pytest.fixture
def serve(monkeypatch):
    """`serve(lab, ...)`. A reader sees a change at once, and on a busy machine too, unless a test sets `PATIENCE`."""
    monkeypatch.setattr(snapshots, "_REUSE", 0)
    monkeypatch.setattr(peers, "_REUSE", 0)
    monkeypatch.setattr(snapshots, "PATIENCE", 60)
    with contextlib.ExitStack() as stack:
        yield lambda *labs, **options: stack.enter_context(Site(*labs, **options))
