"""A consumer's place in its group, with the group's long waits shortened."""

import asyncio
import contextlib

import pytest
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import GroupAuthorizationFailedError

from detector.delivery import Delivery
from detector.service import consumer
from tests.scenario import settings_of
from tests.services.programs import wait_until

pytestmark = pytest.mark.services


@pytest.fixture
async def join():
    waits = consumer.GroupWaits(housekeeping=0.2, poll_timeout=0.2, max_poll_interval=1.5)
    running = []

    def start(settings):
        group = consumer.GroupMember(settings, delivery := Delivery(settings), waits)
        running.append(asyncio.create_task(group.run()))
        return group, delivery, running[-1]

    yield start
    for task in running:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def until(condition, what):
    await asyncio.to_thread(wait_until, condition, what, 40)


async def test_a_standby_that_has_long_had_no_partition_still_takes_over(kafka, join):
    settings = settings_of(kafka=kafka.section(partitions=1, sessionTimeout="2s"))
    members = [join(settings), join(settings)]

    def is_shared_out():
        return all(group.is_ready() for group, *_ in members) and sum(len(each[0]._partitions) for each in members) == 1

    await until(is_shared_out, "both to join")
    await asyncio.sleep(2.5)  # past the time for which aiokafka lets a member stay that does not poll
    (standby, *_), (*_, owner) = sorted(members, key=lambda member: len(member[0]._partitions))
    owner.cancel()
    await until(lambda: standby._partitions, "the standby to take over")


async def test_a_consumer_that_may_not_join_its_group_is_blind_and_says_why(kafka, join, monkeypatch):
    """The test broker has no ACLs, so the refusal is put where its answer would arrive."""

    async def refuse(*_):
        raise GroupAuthorizationFailedError("detector")

    monkeypatch.setattr(GroupCoordinator, "_do_rejoin_group", refuse)
    group, delivery, _ = join(settings_of(cluster="lab", kafka=kafka.section()))
    await until(lambda: "GroupAuthorizationFailed" in delivery.mirror("lab").blindness.reason, "the reason")
    assert not group.is_ready()
