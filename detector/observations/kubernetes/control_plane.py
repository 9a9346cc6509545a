"""APIServices, admission webhooks and Leases. A webhook's URL can hold a token, and is not decoded here."""

from datetime import datetime

from detector.observations.facts import (
    APIService,
    Lease,
    MutatingWebhookConfiguration,
    Reference,
    ValidatingWebhookConfiguration,
    Webhook,
)
from detector.observations.kubernetes.meta import NAME_LIMIT, BriefSchema, Part, Schema, Status, count, seconds


class _Service(Part, frozen=True):
    name: str = ""
    namespace: str = ""
    port: int = 443

    def reference(self) -> Reference:
        return Reference("Service", self.name[:NAME_LIMIT], self.namespace[:NAME_LIMIT])


class _Callee(Part, frozen=True):
    service: _Service | None = None


class APIServiceSchema(Schema, tag="APIService", frozen=True):
    spec: _Callee = _Callee()
    status: Status = Status()

    def fact(self) -> APIService:
        fact = APIService(*self.metadata.identity(), conditions=self.status.all_conditions())
        if service := self.spec.service:
            fact.service, fact.port = service.reference(), service.port
        return fact


class _Rule(Part, frozen=True):
    resources: tuple[str, ...] | None = None


class _Webhook(Part, frozen=True):
    name: str = ""
    client_config: _Callee = _Callee()
    failure_policy: str | None = None
    rules: tuple[_Rule, ...] | None = None

    def webhook(self) -> Webhook:
        service = self.client_config.service
        return Webhook(
            self.name[:NAME_LIMIT],
            service.reference() if service else None,
            service.port if service else None,
            None if self.failure_policy is None else self.failure_policy == "Fail",
            tuple(dict.fromkeys(resource for rule in self.rules or () for resource in rule.resources or ())),
        )


class _WebhooksSchema(Schema, frozen=True):
    webhooks: tuple[_Webhook, ...] | None = None

    def all_webhooks(self) -> tuple[Webhook, ...]:
        return tuple(part.webhook() for part in self.webhooks or ())


class ValidatingSchema(_WebhooksSchema, tag="ValidatingWebhookConfiguration", frozen=True):
    def fact(self) -> ValidatingWebhookConfiguration:
        return ValidatingWebhookConfiguration(*self.metadata.identity(), webhooks=self.all_webhooks())


class MutatingSchema(_WebhooksSchema, tag="MutatingWebhookConfiguration", frozen=True):
    def fact(self) -> MutatingWebhookConfiguration:
        return MutatingWebhookConfiguration(*self.metadata.identity(), webhooks=self.all_webhooks())


class _LeaseSpec(Part, frozen=True):
    holder_identity: str | None = None
    lease_duration_seconds: int | None = None
    renew_time: datetime | None = None
    acquire_time: datetime | None = None
    lease_transitions: int | None = None


class LeaseSchema(BriefSchema, tag="Lease", frozen=True):
    spec: _LeaseSpec = _LeaseSpec()

    def fact(self) -> Lease:
        spec = self.spec
        return Lease(
            *self.metadata.identity(),
            holder=(spec.holder_identity or "")[:NAME_LIMIT],
            duration=count(spec.lease_duration_seconds),
            renewed=seconds(spec.renew_time),
            acquired=seconds(spec.acquire_time),
            transitions=count(spec.lease_transitions) or 0,
        )
