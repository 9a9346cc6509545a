import pytest

from detector.observations.facts import Heartbeat
from tests.service.rig import Rig


@pytest.fixture
async def rig(monkeypatch, caplog):
    """A healthy cluster that is watched. The process takes 7 s of standing still for a stall."""
    rig = Rig(monkeypatch, caplog, stall=7)
    await rig.start()
    rig.say(Heartbeat(starting=True))
    await rig.wait(10)
    return rig
