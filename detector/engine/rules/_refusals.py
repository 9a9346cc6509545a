"""Finds the objects behind a refusal by the API server. Quotas and webhooks' own names are in `_messages.py`."""

import re
from collections.abc import Iterator

from detector.engine.base.findings import Suspect
from detector.engine.base.keys import key_of, namespace_key, namespace_of
from detector.engine.evaluation.rule import RuleContext
from detector.engine.rules._messages import WEBHOOK
from detector.observations import facts
from detector.observations.kinds import qualified

_NAME = r"[\w.:-]{1,253}"
_POLICY = re.compile(rf"(ValidatingAdmissionPolicy|\bpolicy) '({_NAME})'(?: with binding '({_NAME})')? denied request")
_NO_PRIORITY_CLASS = re.compile(rf"no PriorityClass with name ({_NAME}) was found")
_POD_SECURITY = "violates PodSecurity"  # a mere warning says "would violate"
_ENDING_NAMESPACE = re.compile(rf"new content in namespace ({_NAME}) because it is being terminated")
_OUT_OF_RANGE = re.compile(r"(?:maximum|minimum) \S{1,80} usage per \w+ is |max limit to request ratio per \w+ is ")
# A template with such a request is not accepted, so the limit is a default that admission has put in.
_ABOVE_DEFAULT_LIMIT = re.compile(r"resources\.requests: Invalid value: \S{1,40} must be less than or equal to ")
_NO_CONSTRAINT_FITS = "unable to validate against any security context constraint"
_CONSTRAINT_TRIED = re.compile(r'provider \\*"?([\w.-]{1,253})\\*"?: (?!Forbidden: not usable)')
_CONSTRAINTS = qualified("SecurityContextConstraints", "security.openshift.io")
_NOT_ALLOWED = re.compile(r'[Uu]ser \\*"?system:serviceaccount:([\w-]{1,63}):([\w.-]{1,253})\\*"? cannot ')
_WEBHOOK_CONFIGURATIONS = (facts.ValidatingWebhookConfiguration, facts.MutatingWebhookConfiguration)


def refusers(context: RuleContext, message: str) -> Iterator[Suspect]:
    """Yields what admission's message names or implies."""
    yield from _policies(message)
    yield from _webhook_configurations(context, message)
    if match := _NO_PRIORITY_CLASS.search(message):
        yield Suspect(key_of("PriorityClass", "", match[1]), "needs", "shared")
    if match := _ENDING_NAMESPACE.search(message):
        yield Suspect(namespace_key(match[1]), "is refused by")
    if not isinstance(context.state, facts.CustomResource):  # an operator may create pods in any namespace
        yield from _of_own_namespace(context, message)
        yield from _constraints(context, message)


def accounts_refused(text: str) -> Iterator[Suspect]:
    """Yields the ServiceAccounts that the text says lack a permission."""
    for namespace, name in _NOT_ALLOWED.findall(text):
        yield Suspect(key_of("ServiceAccount", namespace, name), "is denied access as")


def _policies(message: str) -> Iterator[Suspect]:
    if match := _POLICY.search(message):
        kind = "MutatingAdmissionPolicy" if match[1] == "policy" else match[1]
        yield Suspect(key_of(kind, "", match[2]), "is refused by", "shared")
        if match[3]:
            yield Suspect(key_of(f"{kind}Binding", "", match[3]), "is refused through")


def _webhook_configurations(context: RuleContext, message: str) -> Iterator[Suspect]:
    match = WEBHOOK.search(message)
    if match is None:
        return
    for kind in _WEBHOOK_CONFIGURATIONS:
        for configuration in context.cluster.all(kind):
            if any(webhook.name == match[1] for webhook in configuration.webhooks):
                yield Suspect(key_of(kind.kind, "", configuration.name), "is refused by a webhook of")


def _of_own_namespace(context: RuleContext, message: str) -> Iterator[Suspect]:
    namespace = namespace_of(context.key)
    if _POD_SECURITY in message:
        yield Suspect(namespace_key(namespace), "is refused by the Pod Security level of", "shared")
    if _OUT_OF_RANGE.search(message) or _ABOVE_DEFAULT_LIMIT.search(message):
        ranges = context.cluster.keys_of_kind("LimitRange", namespace)
        # The message does not say which of several it was.
        yield from (Suspect(key, "is limited by", "shared" if len(ranges) == 1 else "failing") for key in ranges)


def _constraints(context: RuleContext, message: str) -> Iterator[Suspect]:
    """Yields the SCCs that the pod was checked against, and the account whose grants decide which those are.

    Unrelated pods are refused by the default SCC every day, so it links none of them.
    """
    if _NO_CONSTRAINT_FITS not in message:
        return
    for name in _CONSTRAINT_TRIED.findall(message):
        yield Suspect(key_of(_CONSTRAINTS, "", name), "is refused by")
    states = (known.state for known in (context.object, *context.owners()))
    templates = (state.template for state in states if isinstance(state, facts.Workload))
    if template := next(filter(None, templates), None):
        account = template.service_account or "default"
        yield Suspect(key_of("ServiceAccount", namespace_of(context.key), account), "runs as")
