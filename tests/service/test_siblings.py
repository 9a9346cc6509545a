"""Sharing saves memory, and changes no fact."""

from detector.observations import wire
from detector.observations.facts import Pod
from detector.readers.recordings import read_recording
from detector.service.siblings import Siblings
from tests.scenario import DRILL


def test_the_pods_of_a_real_hour_share_their_labels_and_say_the_same():
    observations, siblings = list(read_recording(DRILL)), Siblings()
    before = list(map(wire.encode, observations))
    for observation in observations:
        siblings.share(observation.fact)
    assert list(map(wire.encode, observations)) == before
    pods = [each.fact for each in observations if type(each.fact) is Pod]
    labels = [pod.labels for pod in pods if pod.labels and not pod.is_in_flux]
    assert len(set(map(id, labels))) < len(labels) / 2
