"""The API server, what extends it, and the leaders of the controllers."""

from detector.observations.facts.core import Conditioned, Object, Reference, Value


class APIService(Conditioned):
    service: Reference | None = None  # None where the API server answers itself
    port: int | None = None


class Webhook(Value, frozen=True):
    name: str  # what its victims' errors quote
    service: Reference | None = None  # None where it is called by URL
    port: int | None = None
    fail_closed: bool | None = None
    resources: tuple[str, ...] | None = None  # that its rules match; empty if it is never called


class WebhookConfiguration(Object):
    webhooks: tuple[Webhook, ...] = ()


class ValidatingWebhookConfiguration(WebhookConfiguration):
    pass


class MutatingWebhookConfiguration(WebhookConfiguration):
    pass


class Lease(Object):
    """The Lease of a leader in the control plane.

    A renewal is passed on only every `RENEWALS_APART` seconds, and any other change within half of that.
    """

    holder: str = ""
    duration: int | None = None
    renewed: float | None = None  # by the holder's clock
    acquired: float | None = None
    transitions: int = 0


RENEWALS_APART = 10.0  # a lost leader may so be noticed this much early, of a wait of over a minute


class APIServerHealth(Object):
    """How the API server answers the watcher. Its name is "kube-apiserver". Sent when its meaning changes."""

    ready: bool | None = None  # by /readyz
    failing_checks: tuple[str, ...] = ()
    throttled: bool = False  # it has lately answered 429
    slow: bool = False  # `latency` is far above `usual_latency`
    latency: float | None = None  # the median of the last few probes, without the watcher's own pacing
    usual_latency: float | None = None
