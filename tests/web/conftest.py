import contextlib

import pytest

from tests.web.site import Site


@pytest.fixture
def serve():
    """`serve(lab, ...)`. A reader sees a change at once, and on a busy machine too, unless a test sets the pacing."""
    prompt = {"reuse": 0, "patience": 60}
    with contextlib.ExitStack() as stack:
        yield lambda *labs, **options: stack.enter_context(Site(*labs, **prompt | options))
