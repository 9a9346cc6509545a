"""The decoys: harmless changes and unrelated failures around the victim.

Each is fair: the recording holds something that clears it, and its docstring says what.
"""

from collections.abc import Callable
from functools import partial

from planted.api import HOUR, MINUTE, name_of
from planted.apps import NAME_LABEL, App
from planted.causes import grant
from planted.pods import Failure
from planted.scene import Scene

Decoy = Callable[[Scene], None]
DECOYS: dict[str, Decoy] = {}


def _sort(decoy: Decoy) -> Decoy:
    DECOYS[decoy.__name__] = decoy
    return decoy


def _newer(scene: Scene) -> float:
    """Returns a time shortly before the symptom: after the cause, if that leaves room."""
    earliest = max(scene.began + 1, -5 * MINUTE) if scene.began < -5 else -2 * MINUTE
    return scene.random.uniform(earliest, -2)


@_sort
def shared_settings_edited(scene: Scene) -> None:
    """Edits another ConfigMap of the victim's. Its two other readers stay well."""
    config_map = scene.settings()
    for app in (scene.victim, scene.neighbour, scene.app(scene.home)):
        app.mount(config_map)
    edit = partial(scene.edit_settings, config_map, scene.someone())
    scene.plan(_newer(scene), f"decoy: shared ConfigMap {name_of(config_map)} is edited", edit)


@_sort
def own_settings_edited_too_late(scene: Scene) -> None:
    """Edits a ConfigMap that only the victim reads, after it has begun to fail."""
    config_map = scene.settings(scene.victim)
    scene.victim.mount(config_map)
    edit = partial(scene.edit_settings, config_map, scene.someone())
    scene.plan(scene.random.uniform(90, 240), f"decoy: ConfigMap {name_of(config_map)} is edited", edit)


@_sort
def routine_settings_edited(scene: Scene) -> None:
    """Edits a ConfigMap that only the victim reads. The same writer has done so all day, with no harm."""
    config_map, writer = scene.settings(), scene.api.word()
    scene.victim.mount(config_map)
    last, period = _newer(scene), scene.random.uniform(20, 45) * MINUTE
    for index in range(int(8 * HOUR / period)):
        text = "" if index else f"decoy: ConfigMap {name_of(config_map)} is edited, as every {period / 60:.0f} minutes"
        scene.plan(last - index * period, text, partial(scene.edit_settings, config_map, writer))


@_sort
def namespace_labelled(scene: Scene) -> None:
    """Gives the namespace a label that nothing reads. The other apps in it stay well."""
    writer = scene.random.choice(["kubectl-label", scene.someone()])

    def label() -> None:
        scene.home["metadata"]["labels"][f"example.com/{scene.api.word()}"] = scene.api.word()
        scene.api.write(scene.home, writer)

    scene.plan(_newer(scene), "decoy: the namespace is labelled", label)


@_sort
def network_policy_widened(scene: Scene) -> None:
    """Lets more traffic in to the victim and its neighbour, which stays well."""
    selected = {"key": NAME_LABEL, "operator": "In", "values": [scene.victim.name, scene.neighbour.name]}
    spec = {"podSelector": {"matchExpressions": [selected]}, "policyTypes": ["Ingress"]}
    spec["ingress"] = [{"from": [{"podSelector": {}}]}]
    policy, writer = scene.create("NetworkPolicy", scene.victim.namespace, spec=spec), scene.someone()

    def widen() -> None:
        policy["spec"]["ingress"].append({"from": [{"namespaceSelector": {}}], "ports": [{"port": 9090}]})
        scene.api.write(policy, writer)

    scene.plan(_newer(scene), f"decoy: NetworkPolicy {name_of(policy)} is widened", widen)


@_sort
def role_widened(scene: Scene) -> None:
    """Adds a verb to a Role that the victim holds. So does its neighbour, which stays well."""
    role, binding = grant(scene, scene.victim, "services")
    if binding["subjects"][0]["name"] != "default":
        binding["subjects"].append(binding["subjects"][0] | {"name": "default"})
        scene.api.write(binding, "kubectl-client-side-apply")
    writer = scene.someone()

    def widen() -> None:
        role["rules"][0]["verbs"].append("patch")
        scene.api.write(role, writer)

    scene.plan(_newer(scene), f"decoy: Role {name_of(role)} is widened", widen)


@_sort
def limit_range_raised(scene: Scene) -> None:
    """Raises a limit that no pod comes near, and that no refusal speaks of."""
    spec = {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "100Gi"}}]}
    limits, writer = scene.create("LimitRange", scene.victim.namespace, spec=spec), scene.someone()

    def raise_limit() -> None:
        limits["spec"]["limits"][0]["max"]["storage"] = "200Gi"
        scene.api.write(limits, writer)

    scene.plan(_newer(scene), f"decoy: LimitRange {name_of(limits)} is raised", raise_limit)


@_sort
def nodes_labelled(scene: Scene) -> None:
    """Gives the common nodes a label that nothing selects. The other pods on them stay well."""

    def label() -> None:
        key = f"example.com/{scene.api.word()}"
        for node in scene.nodes[:4]:
            node["metadata"]["labels"][key] = "true"
            scene.api.write(node, "kubectl-label")

    scene.plan(_newer(scene), "decoy: the common nodes are labelled", label)


@_sort
def neighbour_released(scene: Scene) -> None:
    """Releases an app that the victim does not call."""
    scene.plan(_newer(scene), f"decoy: neighbour {scene.neighbour.name} is released", scene.neighbour.release)


@_sort
def dependency_released(scene: Scene) -> None:
    """Releases an app that the victim calls. It serves throughout, and its other client stays well."""
    dependency = scene.app(scene.home, 2)
    scene.victim.call(dependency)
    scene.neighbour.call(dependency)
    scene.plan(_newer(scene), f"decoy: dependency {dependency.name} is released", dependency.release)


@_sort
def dependency_long_down(scene: Scene) -> None:
    """Crashes an app that the victim calls, and then does well without for over an hour."""
    began = -scene.random.uniform(70, 130) * MINUTE
    scene.plan(began, f"decoy: dependency {scene.cache.name} crashes", partial(scene.cache.fail, scene.crash()))


def _bystander(scene: Scene, app: App, shares: str) -> None:
    """Crashes an app with an exit code and a message that no victim has."""
    failure = Failure("crash", f"licence {scene.api.word()} has expired", scene.random.choice([3, 70, 78]))
    scene.bystanders.append(app)
    text = f"decoy: {app.name}, which shares the victim's {shares}, crashes"
    scene.plan(scene.random.uniform(-10 * MINUTE, MINUTE), text, partial(app.fail, failure))


@_sort
def stranger_with_same_image_fails(scene: Scene) -> None:
    """Crashes another team's app, which has run the victim's image for weeks."""
    _bystander(scene, scene.app(scene.namespace(), image=scene.victim.container["image"]), "image")


@_sort
def stranger_on_same_nodes_fails(scene: Scene) -> None:
    """Crashes another team's app on the common nodes. They stay ready, and so do their other pods."""
    _bystander(scene, scene.app(scene.namespace(), 3), "nodes")
