"""An observation as one line of versioned JSON: a Kafka record's value, or a line of a recording."""

import msgspec

from detector.observations.facts import FORMAT_VERSION, LATEST_TIME, Observation

encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Observation).decode
_decode_laxly = msgspec.json.Decoder(Observation, strict=False).decode


class MalformedRecord(ValueError):
    pass


class _Versioned(msgspec.Struct):
    v: int = FORMAT_VERSION


def decode(record: bytes) -> Observation:
    """Returns the observation in a record, or raises `MalformedRecord`.

    Unknown fields are ignored, so a reader may be a release behind the writer.
    """
    try:
        observation = _decode(record)
    except (ValueError, RecursionError) as error:
        try:
            observation = _decode_laxly(record)  # other tools write 1 as 1.0 or "1"
        except (ValueError, RecursionError):
            raise MalformedRecord(_too_new(record) or str(error)) from None
    if observation.v > FORMAT_VERSION or not 0 <= observation.time < LATEST_TIME:
        raise MalformedRecord(_too_new(record) or f"{observation.time} is not a time")
    return observation


def _too_new(record: bytes) -> str | None:
    try:
        version = msgspec.json.decode(record, type=_Versioned).v
    except (ValueError, RecursionError):
        return None
    if version <= FORMAT_VERSION:
        return None
    return f"format version {version} is newer than this release reads ({FORMAT_VERSION}): upgrade the detector"
