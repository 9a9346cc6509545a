import pytest

from tests.topic import Topic


@pytest.fixture
def topic(kafka):
    return Topic(kafka, partitions=1, sessionTimeout="6s")


@pytest.fixture
def detect(start_detector, topic, alertmanager):
    """Starts a consumer of `topic`, with more configuration."""

    def start(ready=True, **config):
        consumer = start_detector(
            "detect", "--alertmanager", alertmanager.url, config={"kafka": topic.section, **config}
        )
        return consumer.ready() if ready else consumer

    return start
