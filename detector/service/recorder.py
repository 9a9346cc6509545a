"""`detector record`: a cluster's observations into a file."""

import asyncio
import contextlib
import gzip
import logging
import math
import sys
from pathlib import Path
from typing import IO

from detector.config.settings import Settings
from detector.errors import DetectorError
from detector.observations import wire
from detector.observations.facts import Heartbeat, Observation
from detector.tasks import first_of
from detector.watch.watcher import connect

log = logging.getLogger(__name__)


async def record(settings: Settings, path: Path, seconds: float | None, overwrite: bool) -> None:
    count = 0

    async def write(observations: list[Observation]) -> None:
        nonlocal count
        file.write(b"".join(wire.encode(observation) + b"\n" for observation in observations))
        count += len(observations)
        if isinstance(observations[-1].fact, Heartbeat):
            file.flush()  # so that a recorder that is killed leaves all but its last moments

    try:
        async with connect(settings.kubernetes, settings.cluster, settings.custom_rules) as watcher:
            with contextlib.ExitStack() as stack:
                file: IO[bytes] | gzip.GzipFile = sys.stdout.buffer
                if str(path) != "-":
                    file = stack.enter_context(path.open("wb" if overwrite else "xb"))
                if path.suffix == ".gz":
                    file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6))
                stack.callback(lambda: log.info("recorded", extra={"file": str(path), "observations": count}))
                await first_of(watcher.run(write), asyncio.sleep(seconds or math.inf))
    except FileExistsError:
        raise DetectorError(f"{path} exists already: choose another name, or give --force") from None
    except OSError as error:
        raise DetectorError(f"cannot write {path}: {error.strerror}") from None
