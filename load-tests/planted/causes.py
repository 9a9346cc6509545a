"""The true causes. Each function plans one in a scene, with what follows from it, and returns the right answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from planted.api import DAY, HOUR, MINUTE, Json, manifest, name_of
from planted.apps import NAME_LABEL, PORT, App
from planted.cluster import POOL_LABEL
from planted.pods import Failure
from planted.scene import Scene, Truth

Cause = Callable[[Scene], Truth]
CAUSES: dict[str, Cause] = {}
_RBAC = "rbac.authorization.k8s.io"
_REFUSED = "connect: connection refused"


def _sort(cause: Cause) -> Cause:
    CAUSES[cause.__name__] = cause
    return cause


def _at_once(scene: Scene, text: str, action: Callable[[], object], failure: Failure) -> None:
    """Plans a cause that breaks the running pods within a minute and a half."""
    scene.began = -scene.random.uniform(10, 90)
    scene.plan(scene.began, text, action)
    for index, victim in enumerate(scene.victims):
        scene.plan(7 * index, f"{victim.name} fails ({failure.how})", partial(victim.fail, failure))


def _at_next_start(
    scene: Scene,
    text: str,
    action: Callable[[], object],
    failure: Failure | None = None,
    refusal: Callable[[str], str] | None = None,
    ages: tuple[float, ...] = (2 * MINUTE, 10 * MINUTE, 3 * HOUR),
) -> None:
    """Plans a cause that harms only the pods made after it, and something harmless that replaces the pods."""
    scene.began = -scene.random.choice(ages) * scene.random.uniform(0.7, 1.4)
    scene.plan(scene.began, text, action)
    triggers = [App.evict, App.evict, App.restart]
    if refusal:
        triggers.append(App.release)  # after a release, only a message can show that the release is not at fault
    trigger = scene.random.choice(triggers)

    def replace_pods(victim: App) -> None:
        victim.failure, victim.refusal = failure, refusal
        trigger(victim)

    for index, victim in enumerate(scene.victims):
        scene.plan(20 * index, f"{victim.name} gets new pods ({trigger.__name__})", partial(replace_pods, victim))


def _forbidden(reason: str) -> Callable[[str], str]:
    return lambda pod: f'pods "{pod}" is forbidden: {reason}'


def _bad_release(scene: Scene, text: str, edit: Callable[[Json], object], failure: Failure) -> Truth:
    def release() -> None:
        edit(scene.victim.container)
        scene.victim.roll_out(failure)

    scene.began = -4
    scene.plan(scene.began, f"{scene.victim.name} is released with {text}", release)
    return Truth([scene.victim.deployment], is_change=True)


@_sort
def release_of_missing_image(scene: Scene) -> Truth:
    image = scene.victim.container["image"].replace(":1.4.0", ":1.5.0")
    error = f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": {image}: not found'
    failure = Failure("pull", f"rpc error: code = NotFound desc = {error}")
    return _bad_release(scene, "a tag that was never pushed", lambda container: container.update(image=image), failure)


@_sort
def release_of_crashing_image(scene: Scene) -> Truth:
    image = scene.victim.container["image"].replace(":1.4.0", ":1.5.0")
    failure = scene.crash("panic: runtime error: invalid memory address or nil pointer dereference")
    return _bad_release(scene, "an image that crashes", lambda container: container.update(image=image), failure)


@_sort
def release_of_variable(scene: Scene) -> Truth:
    variable = scene.victim.container["env"][0]
    failure = scene.crash(f'invalid value "four" for {variable["name"]}')
    return _bad_release(scene, "a bad variable", lambda _: variable.update(value="four"), failure)


@_sort
def release_of_probe(scene: Scene) -> Truth:
    probe = scene.victim.container["readinessProbe"]["httpGet"]
    failure = Failure("probe", "HTTP probe failed with statuscode: 404")
    return _bad_release(scene, "a wrong probe", lambda _: probe.update(path="/ready"), failure)


@_sort
def release_of_memory_limit(scene: Scene) -> Truth:
    limits = scene.victim.container["resources"]["limits"]
    return _bad_release(scene, "too little memory", lambda _: limits.update(memory="256Mi"), Failure("memory"))


def _config_edit(scene: Scene, more_readers: int, is_reloaded: bool) -> Truth:
    scene.more_victims(more_readers)
    config_map = scene.settings(None if more_readers else scene.victim)
    for victim in scene.victims:
        if is_reloaded or scene.random.random() < 0.5:
            victim.mount(config_map)
        else:
            victim.take_variables(config_map)
    text = f"ConfigMap {name_of(config_map)} is edited"
    edit = partial(scene.edit_settings, config_map, scene.someone())
    failure = scene.crash(f"invalid configuration: {next(iter(config_map['data']))} is out of range")
    if is_reloaded:
        _at_once(scene, text, edit, failure)
    else:
        _at_next_start(scene, text, edit, failure, ages=(2 * HOUR, 9 * HOUR, 2 * DAY))
    return Truth([config_map], is_change=True)


@_sort
def config_edit(scene: Scene) -> Truth:
    return _config_edit(scene, 0, is_reloaded=True)


@_sort
def config_edit_with_many_readers(scene: Scene) -> Truth:
    return _config_edit(scene, scene.random.randint(2, 4), is_reloaded=True)


@_sort
def config_edit_long_ago(scene: Scene) -> Truth:
    return _config_edit(scene, scene.random.choice([0, 0, 2]), is_reloaded=False)


def _deletion(scene: Scene, content: Json) -> tuple[str, Callable[[], None]]:
    return f"{content['kind']} {name_of(content)} is deleted", partial(scene.api.delete, content)


@_sort
def deleted_secret(scene: Scene) -> Truth:
    """Secrets are not watched by default, so only the kubelet's message tells of this one."""
    secret = manifest("Secret", scene.victim.namespace, scene.api.word())
    scene.victim.take_variables(secret)
    failure = Failure("config", f'secret "{name_of(secret)}" not found')
    _at_next_start(scene, f"Secret {name_of(secret)} is deleted", lambda: None, failure)
    return Truth([secret])


@_sort
def deleted_config_map(scene: Scene) -> Truth:
    config_map = scene.settings(scene.victim)
    missing = f'configmap "{name_of(config_map)}" not found'
    if scene.random.random() < 0.5:
        scene.victim.take_variables(config_map)
        failure = Failure("config", missing)
    else:
        volume = scene.victim.mount(config_map)
        failure = Failure("mount", f'MountVolume.SetUp failed for volume "{volume}" : {missing}')
    _at_next_start(scene, *_deletion(scene, config_map), failure)
    return Truth([config_map])


def _account(scene: Scene) -> Json:
    account = scene.api.write(scene.victim.manifest("ServiceAccount"), scene.victim.writer)
    scene.victim.pod_spec["serviceAccountName"] = name_of(account)
    return account


@_sort
def deleted_service_account(scene: Scene) -> Truth:
    account = _account(scene)
    name = name_of(account)
    reason = f'error looking up service account {scene.victim.namespace}/{name}: serviceaccount "{name}" not found'
    _at_next_start(scene, *_deletion(scene, account), refusal=_forbidden(reason))
    return Truth([account])


@_sort
def deleted_priority_class(scene: Scene) -> Truth:
    priority = scene.create("PriorityClass", value=1000, preemptionPolicy="PreemptLowerPriority")
    scene.more_victims(scene.random.randint(0, 1))
    for victim in scene.victims:
        victim.pod_spec["priorityClassName"] = name_of(priority)
    reason = f"no PriorityClass with name {name_of(priority)} was found"
    _at_next_start(scene, *_deletion(scene, priority), refusal=_forbidden(reason))
    return Truth([priority])


def grant(scene: Scene, app: App, resource: str) -> tuple[Json, Json]:
    """Lets an app's account read a resource, and returns the Role and its binding."""
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": ["get", "list", "watch"]}]
    role = scene.create("Role", app.namespace, rules=rules)
    account = app.pod_spec.get("serviceAccountName", "default")
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": app.namespace}]
    reference = {"apiGroup": _RBAC, "kind": "Role", "name": name_of(role)}
    return role, scene.create("RoleBinding", app.namespace, subjects=subjects, roleRef=reference)


def _needed_grant(scene: Scene) -> tuple[Json, Json, Failure]:
    namespace = scene.victim.namespace
    user = f"system:serviceaccount:{namespace}:{name_of(_account(scene))}"
    denial = f'User "{user}" cannot list resource "pods" in API group "" in the namespace "{namespace}"'
    return *grant(scene, scene.victim, "pods"), scene.crash(f"pods is forbidden: {denial}")


@_sort
def deleted_role_or_binding(scene: Scene) -> Truth:
    role, binding, failure = _needed_grant(scene)
    deleted = scene.random.choice([role, binding])
    _at_once(scene, *_deletion(scene, deleted), failure)
    return Truth([deleted])


@_sort
def narrowed_role_or_binding(scene: Scene) -> Truth:
    role, binding, failure = _needed_grant(scene)
    edited, writer = scene.random.choice([role, binding]), scene.someone()

    def narrow() -> None:
        if edited is role:
            role["rules"][0]["verbs"] = ["get"]
        else:
            binding["subjects"][0]["name"] = scene.api.word()
        scene.api.write(edited, writer)

    _at_once(scene, f"{edited['kind']} {name_of(edited)} is narrowed", narrow, failure)
    return Truth([edited], is_change=True)


def _tighten(scene: Scene, content: Json, lenient: Json, strict: Json) -> tuple[str, Callable[[], None]]:
    """Returns a step that gives an object a strict spec. Half the time the object was there, with a lenient one."""
    writer, existed = scene.someone(), scene.random.random() < 0.5
    if existed:
        content["spec"] = lenient
        scene.api.write(content, "kubectl-client-side-apply")

    def tighten() -> None:
        content["spec"] = strict
        scene.api.write(content, writer)

    return f"{content['kind']} {name_of(content)} is {'tightened' if existed else 'created'}", tighten


def _network_policy(scene: Scene, selected: App, direction: str, rule: Json) -> Truth:
    policy = manifest("NetworkPolicy", selected.namespace, scene.api.word())
    spec = {"podSelector": {"matchLabels": {NAME_LABEL: selected.name}}, "policyTypes": [direction]}
    step = _tighten(scene, policy, spec | {direction.lower(): [{}]}, spec | {direction.lower(): [rule]})
    _at_once(scene, *step, scene.cut_off(scene.backend, "i/o timeout"))
    return Truth([policy], is_change=True)


@_sort
def network_policy_on_client(scene: Scene) -> Truth:
    return _network_policy(scene, scene.victim, "Egress", {"ports": [{"port": 53, "protocol": "UDP"}]})


@_sort
def network_policy_on_server(scene: Scene) -> Truth:
    peer = {"podSelector": {"matchLabels": {NAME_LABEL: scene.neighbour.name}}}
    return _network_policy(scene, scene.backend, "Ingress", {"from": [peer]})


@_sort
def limit_range(scene: Scene) -> Truth:
    scene.victim.container["resources"]["limits"]["memory"] = "2Gi"
    limits = manifest("LimitRange", scene.victim.namespace, scene.api.word())
    lenient, strict = ({"limits": [{"type": "Container", "max": {"memory": most}}]} for most in ("4Gi", "1Gi"))
    refusal = _forbidden("maximum memory usage per Container is 1Gi, but limit is 2Gi")
    _at_next_start(scene, *_tighten(scene, limits, lenient, strict), refusal=refusal)
    return Truth([limits])


@_sort
def quota(scene: Scene) -> Truth:
    """The quota is on what the victim alone asks for, so that its neighbours can still be released."""
    resource = "requests.ephemeral-storage"
    scene.victim.container["resources"]["requests"]["ephemeral-storage"] = "2Gi"
    content = manifest("ResourceQuota", scene.victim.namespace, scene.api.word())
    text, tighten = _tighten(scene, content, {"hard": {resource: "20Gi"}}, {"hard": {resource: "1Gi"}})

    def count_use() -> str:
        pods = len(scene.victim.live_pods)
        used = f"{2 * pods}Gi" if pods else "0"
        status = {"hard": content["spec"]["hard"], "used": {resource: used}}
        if content.get("status") != status:
            content["status"] = status
            scene.api.write_status(content)
        return used

    def lower() -> None:
        tighten()
        count_use()

    def refusal(pod: str) -> str:
        amounts = f"requested: {resource}=2Gi, used: {resource}={count_use()}, limited: {resource}=1Gi"
        return _forbidden(f"exceeded quota: {name_of(content)}, {amounts}")(pod)

    _at_next_start(scene, text, lower, refusal=refusal)
    return Truth([content])


@_sort
def pod_security_label(scene: Scene) -> Truth:
    scene.victim.container["securityContext"] = {"privileged": True}
    writer = scene.random.choice(["kubectl-label", scene.someone()])

    def enforce() -> None:
        scene.home["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = "baseline"
        scene.api.write(scene.home, writer)

    violation = f'privileged (container "{scene.victim.name}" must not set securityContext.privileged=true)'
    refusal = _forbidden(f'violates PodSecurity "baseline:latest": {violation}')
    _at_next_start(scene, "the namespace enforces the baseline Pod Security level", enforce, refusal=refusal)
    return Truth([scene.home], is_change=True)


@_sort
def admission_policy(scene: Scene) -> Truth:
    scene.victim.pod_spec["hostIPC"] = True
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    expression = "!has(object.spec.hostIPC) || !object.spec.hostIPC"
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    policy = scene.create("ValidatingAdmissionPolicy", spec=spec | {"failurePolicy": "Fail"})
    binding = manifest("ValidatingAdmissionPolicyBinding", "", scene.api.word())
    lenient, strict = ({"policyName": name_of(policy), "validationActions": [action]} for action in ("Audit", "Deny"))
    denier = f"ValidatingAdmissionPolicy '{name_of(policy)}' with binding '{name_of(binding)}'"
    refusal = _forbidden(f"{denier} denied request: failed expression: {expression}")
    _at_next_start(scene, *_tighten(scene, binding, lenient, strict), refusal=refusal)
    return Truth([binding, policy])


def _own_pool(scene: Scene, size: int) -> list[Json]:
    pool = scene.api.word()
    for victim in scene.victims:
        victim.pod_spec["nodeSelector"] = {POOL_LABEL: pool}
    return [scene.node(pool) for _ in range(size)]


@_sort
def node_label(scene: Scene) -> Truth:
    nodes, other_pool = _own_pool(scene, scene.random.randint(1, 2)), scene.api.word()

    def relabel() -> None:
        for node in nodes:
            node["metadata"]["labels"][POOL_LABEL] = other_pool
            scene.api.write(node, "kubectl-label")

    _at_next_start(scene, "the victim's nodes get another pool label", relabel)
    return Truth(nodes, is_change=True)


@_sort
def node_taint(scene: Scene) -> Truth:
    nodes = _own_pool(scene, scene.random.randint(1, 2))
    effect = scene.random.choice(["NoSchedule", "NoExecute"])

    def taint() -> None:
        key = f"example.com/{scene.api.word()}"
        for node in nodes:
            node["spec"]["taints"] = [{"key": key, "value": "true", "effect": effect}]
            scene.api.write(node, "kubectl-taint")

    text = f"the victim's nodes are tainted {effect}"
    if effect == "NoSchedule":
        _at_next_start(scene, text, taint)
    else:
        scene.began = -1
        scene.plan(scene.began, text, taint)
        scene.plan(0, "the taint evicts the victim", partial(scene.victim.evict, "DeletionByTaintManager"))
    return Truth(nodes, is_change=True)


def _service_edit(scene: Scene, text: str, edit: Callable[[Json], object]) -> Truth:
    backend, writer = scene.backend, scene.someone()

    def write() -> None:
        edit(backend.service["spec"])
        scene.api.write(backend.service, writer)
        backend.reconcile_soon()

    _at_once(scene, f"Service {backend.name} gets {text}", write, scene.cut_off(backend, _REFUSED))
    return Truth([backend.service], is_change=True)


@_sort
def service_selector(scene: Scene) -> Truth:
    return _service_edit(scene, "a selector that no pod fits", lambda spec: spec["selector"].update(track="stable"))


@_sort
def service_port(scene: Scene) -> Truth:
    return _service_edit(scene, "a wrong target port", lambda spec: spec["ports"][0].update(targetPort=PORT + 1))


def _backend_goes(scene: Scene, text: str, action: Callable[[], object]) -> None:
    for victim in scene.more_victims(scene.random.choice([0, 0, 2])):
        victim.call(scene.backend)
    _at_once(scene, f"{scene.backend.name} {text}", action, scene.cut_off(scene.backend, _REFUSED))


@_sort
def dependency_crashes(scene: Scene) -> Truth:
    failure = scene.random.choice([scene.crash("fatal: data file is corrupt"), Failure("memory")])
    _backend_goes(scene, "crashes", partial(scene.backend.fail, failure))
    return Truth(app=scene.backend, is_change=False)


@_sort
def dependency_scaled_to_zero(scene: Scene) -> Truth:
    _backend_goes(scene, "is scaled to zero", partial(scene.backend.scale, 0, scene.someone()))
    return Truth([scene.backend.deployment], is_change=True)


@_sort
def dead_node(scene: Scene) -> Truth:
    scene.more_victims(scene.random.randint(0, 2))
    [node] = _own_pool(scene, 1)
    scene.began = -50  # the node controller's grace period
    scene.plan(0, f"node {name_of(node)} is found dead", partial(scene.lose, node))
    return Truth([node])


@_sort
def shared_sidecar(scene: Scene) -> Truth:
    """Several apps take a sidecar's bad version. Now and then it comes under the old tag, and only its digest tells."""
    scene.more_victims(scene.random.randint(2, 3))
    name = scene.api.word()
    image = f"registry.example.com/{name}:2.0.0"
    for victim in scene.victims:
        victim.pod_spec["containers"].append({"name": name, "image": image, "imagePullPolicy": "Always"})
    failure = replace(scene.crash("exec format error"), container=1)
    if scene.random.random() < 0.25:
        _at_next_start(scene, f"{image} is pushed again", partial(scene.pushes.update, [image]), failure)
        return Truth(image=image)
    bad_image = image.replace(":2.0.0", ":2.1.0")

    def upgrade(victim: App) -> None:
        victim.pod_spec["containers"][1]["image"] = bad_image
        victim.roll_out(failure)

    scene.began = -4
    for index, victim in enumerate(scene.victims):
        scene.plan(scene.began + 30 * index, f"{victim.name} takes {bad_image}", partial(upgrade, victim))
    return Truth(image=bad_image)


@_sort
def no_outside_cause(scene: Scene) -> Truth:
    failure = scene.random.choice([scene.crash("panic: index out of range [3] with length 3"), Failure("memory")])
    scene.plan(0, f"{scene.victim.name} fails by itself ({failure.how})", partial(scene.victim.fail, failure))
    return Truth(app=scene.victim, is_change=False)
