"""What the chart makes of its values, and what it refuses."""

import runpy
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from click.testing import CliRunner

from detector import __version__
from detector.cli import main
from detector.config.conversion import as_plain
from detector.config.loading import load
from detector.engine.catalogue import check_rule_names
from detector.errors import DetectorError
from detector.observations.kinds import KINDS
from detector.watch.targets import built_in_targets
from tests.deployment.chart import (
    CHART,
    HOOKS,
    KAFKA,
    MODES,
    ON_AMD64,
    PEOPLE,
    SECRET,
    configs,
    notes,
    of_kind,
    pod_of,
    refusal,
    render,
)
from tests.scenario import ROOT, settings_of
from tests.services.programs import free_port

pytestmark = pytest.mark.services

SHADOW = {"shadow": True}
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
SWITCHES = yaml.safe_load((CHART / "files" / "custom-resources.yaml").read_text())


def test_the_generated_parts_are_those_that_the_code_makes():
    made = runpy.run_path(ROOT / "scripts" / "chart.py")["files"]()
    assert [path.name for path, text in made.items() if path.read_text() != text] == [], "run scripts/chart.py"


def extra(group, *resources):
    return {**SHADOW, "customResources": {"extra": [{"group": group, "resources": resources}]}}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "Alerts would go nowhere"),
        ({**SHADOW, "kafka": KAFKA["kafka"]}, "Set cluster"),
        ({**SHADOW, "consumer": {"enabled": False}}, "needs kafka.bootstrapServers"),
        ({**SHADOW, "webhook": HOOKS}, "webhook"),
        ({"webhooks": [{"matchers": ["a=b"]}]}, "url"),
        ({"slack": [{"url": "https://hooks.example.com/token"}]}, "urlSecret"),
        ({"pagerduty": [{"routingKeySecret": {}}]}, "routingKeySecret"),
        ({**MODES["openshift"], "webhooks": HOOKS}, "OpenShift's Alertmanager would deliver nothing"),
        ({**MODES["openshift"], **PEOPLE}, "OpenShift's Alertmanager would deliver nothing"),
        ({**SHADOW, "config": {"kafka": {"sasl": {"password": "x"}}}}, "use passwordSecret"),
        ({**SHADOW, "kafka": {"sasl": {"mechanism": "OAUTHBEARER"}}}, "needs config.kafka.sasl.oauth"),
        ({**SHADOW, "ingress": {"enabled": True}}, "ingress.host"),
        ({**SHADOW, "serviceAccount": {"create": False}}, "serviceAccount.name"),
        (extra("*", "widgets"), "never granted"),
        (extra("example.com", "*"), "never granted"),
        (extra("", "secrets"), "never granted"),
        (extra("example.com", "widgets/console"), "never granted"),
    ],
)
def test_what_could_not_work_is_refused(values, message):
    assert message in refusal(values)


# Each setting, with the path at which the schema refuses it. Helm reports every breach at once, so they share one run.
WRONG_SETTINGS = [
    ({"copyLabel": ["team"]}, "copyLabel"),
    ({"hold": "soon"}, "config.hold"),
    ({"kafka": {"retention": 90}}, "config.kafka.retention"),
    ({"kubernetes": {"requestsPerSecond": 0}}, "config.kubernetes.requestsPerSecond"),
    ({"log": {"level": "verbose"}}, "config.log.level"),
    ({"links": {"incidents": "detector.example.com"}}, "config.links.incidents"),
    ({"stockAlerts": "prometheus"}, "config.stockAlerts"),
    ({"rules": {"NodeNotReady": {"severity": "page"}}}, "config.rules.NodeNotReady.severity"),
    ({"ignore": [{}]}, "config.ignore.0"),
    ({"customRules": [{"match": {"reason": "Failed"}}]}, "config.customRules.0"),
]


@pytest.fixture(scope="module")
def refusal_of_wrong_settings():
    """Helm's message, with paths written a.b whether this Helm writes them so or as a/b."""
    config = {key: value for setting, _ in WRONG_SETTINGS for key, value in setting.items()}
    return refusal({**SHADOW, "config": config}).replace("/", ".")


@pytest.mark.parametrize(("config", "path"), WRONG_SETTINGS)
def test_a_setting_that_the_detector_would_refuse_is_refused_by_the_chart(refusal_of_wrong_settings, config, path):
    with pytest.raises(DetectorError):
        load(None, {}, config, [check_rule_names])
    assert path in refusal_of_wrong_settings


def test_what_the_schema_cannot_find_is_found_by_the_check_before_an_upgrade(tmp_path):
    config = {
        "hold": "4m61s",
        "kubernetes": {"heartbeat": "50ms"},
        "rules": {"PodCrashloop": {"enabled": False}, "NodeNotReady": {"count": 2}},
        "overrides": [{"rules": {"NodeFlapping": {"window": "2d"}}}],
        "ignore": {"rules": "Nonsense"},
        "customRules": [{"name": name, "match": {"reason": "Failed"}} for name in ("DetectorBlind", "Ours", "Ours")],
    }
    (file := tmp_path / "config.yaml").write_text(
        yaml.safe_dump(configs(render({**SHADOW, "config": config}))["detector"])
    )
    result = CliRunner().invoke(main, ["config", "check", "--config", str(file)])
    assert result.exit_code == 2
    assert {line.split(":")[0].strip() for line in result.stderr.splitlines()[1:]} == {
        "hold",
        "kubernetes.heartbeat",
        "rules.PodCrashloop",
        "rules.NodeNotReady.count",
        "overrides[0].rules.NodeFlapping.window",
        "ignore[0].rules",
        "customRules[0].name",
        "customRules[2].name",
    }


@pytest.mark.parametrize(
    "config",
    [
        yaml.safe_load((ROOT / "examples" / "config.yaml").read_text()),
        as_plain(settings_of()),
        {"hold": 0, "copyLabels": "team", "externalLabels": {"tier": 1}, "log": None},
        {"hold": "5m", "kubernetes": {"requestsPerSecond": "5"}, "rules": {"NodeNotReady": {"enabled": "false"}}},
        {"customRules": {"name": "NodeNotReady", "match": {"reason": "A"}}, "rules": {"NodeNotReady": {"count": 2}}},
        {"customRules": {"name": "Ours", "match": {"reason": "Failed"}}, "rules": {"Ours": {"severity": "info"}}},
    ],
)
def test_all_that_the_detector_takes_is_taken_by_the_chart(config):
    (rendered,) = configs(render({**SHADOW, "config": config})).values()
    assert load(None, {}, rendered, [check_rule_names]).hold == settings_of(**config).hold


@pytest.mark.parametrize(
    ("oauth", "sasl"),
    [
        ({"awsRegion": "eu-west-1"}, {}),
        ({"tokenUrl": "https://login.example.com/token"}, {"username": "detector", "passwordSecret": SECRET}),
    ],
)
def test_a_managed_kafkas_login_needs_only_the_credentials_that_it_uses(oauth, sasl):
    kafka = {**KAFKA["kafka"], "tls": {"enabled": True}, "sasl": {"mechanism": "OAUTHBEARER", **sasl}}
    values = {**SHADOW, **KAFKA, "kafka": kafka, "config": {"kafka": {"sasl": {"oauth": oauth}}}}
    logins = [settings_of(**config).kafka.sasl for config in configs(render(values)).values()]
    assert [(login.mechanism, bool(login.password_file)) for login in logins] == [("OAUTHBEARER", bool(sasl))] * 2


def test_a_changed_configuration_rolls_the_pods():
    def template(config):
        return of_kind(render({**SHADOW, "config": config}), "Deployment")["detector"]["spec"]["template"]

    assert template({}) != template({"hold": "1m"})


def test_openshift_chooses_the_user_and_the_image_is_of_this_release():
    pod = pod_of(render(MODES["openshift"]), "detector")
    assert not {"runAsUser", "runAsGroup", "fsGroup"} & pod["securityContext"].keys()
    assert pod["containers"][0]["image"].endswith(f":{__version__}")


def test_the_usual_values_reach_every_pod_and_resource():
    values = MODES["customised"]
    resources = render(values)
    assert {resource["metadata"]["labels"]["team"] for resource in resources} == {"sre"}
    for name in ("detector-watcher", "detector-consumer"):
        deployment = of_kind(resources, "Deployment")[name]["spec"]
        assert deployment["template"]["metadata"]["labels"]["team"] == "sre"
        assert "team" not in deployment["selector"]["matchLabels"], "a selector cannot be changed"
        pod = pod_of(resources, name)
        (container,) = pod["containers"]
        assert container["image"] == f"kube-event-detector@{values['image']['digest']}"
        assert values["extraEnv"][0] in container["env"]
        assert values["extraVolumeMounts"][0] in container["volumeMounts"]
        assert values["extraVolumes"][0] in pod["volumes"]
        assert pod["affinity"]["nodeAffinity"] == ON_AMD64
        assert "podAntiAffinity" in pod["affinity"]
        assert pod["serviceAccountName"] == "ours"
    assert of_kind(resources, "ServiceAccount")["ours"]["metadata"]["annotations"] == {"example.com/role": "reader"}
    assert {subject["name"] for resource in resources for subject in resource.get("subjects", ())} == {"ours"}
    assert configs(resources)["detector"]["links"] == {"incidents": "https://detector.example.com"}


def test_rights_and_the_account_can_be_left_to_someone_else():
    values = {
        **MODES["openshift"],
        **KAFKA,
        "rbac": {"create": False},
        "serviceAccount": {"create": False, "name": "a"},
    }
    kinds = {resource["kind"] for resource in render(values)}
    assert not kinds & {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "ServiceAccount"}


def granted(values):
    """The verbs for each (group, resource), apart from those that are limited to some names."""
    (role,) = of_kind(render({**SHADOW, **values}), "ClusterRole").values()
    whole = [rule for rule in role["rules"] if "resources" in rule and "resourceNames" not in rule]
    return {(rule["apiGroups"][0], resource): rule["verbs"] for rule in whole for resource in rule["resources"]}


NO_CUSTOM_RESOURCES = {"customResources": dict.fromkeys(SWITCHES, False)}
ALWAYS = {(kind.group, kind.plural): ["list", "watch"] for kind in KINDS if not kind.opt_in and not kind.only}


def test_the_role_reads_what_is_watched_and_nothing_else():
    assert granted(NO_CUSTOM_RESOURCES) == ALWAYS
    by_default = {group for group, _ in granted({}).keys() - ALWAYS.keys()}
    assert by_default == {"cluster.x-k8s.io", "karpenter.sh"}, "every other group can hold secrets"


@pytest.mark.parametrize(
    ("switch", "setting", "grant"),
    [
        ("routes", "routes", {("route.openshift.io", "routes"): ["list", "watch"]}),
        ("secretMetadata", "secret_metadata", {("", "secrets"): ["list", "watch"]}),
        ("podLogs", "log_tails", {("", "pods/log"): ["get"]}),
        ("terminationMessages", "termination_messages", {}),
    ],
)
def test_what_can_hold_secrets_takes_one_switch_for_its_right_and_its_setting(switch, setting, grant):
    values = {**NO_CUSTOM_RESOURCES, "read": {switch: True}}
    assert granted(values) == ALWAYS | grant
    assert getattr(settings_of(**configs(render({**SHADOW, **values}))["detector"]).kubernetes, setting) is True


@pytest.mark.parametrize(
    "values",
    [
        {"read": {"configMaps": False}},
        {"read": {"configMaps": None}},
        {"read": {"changes": False}},
        {"config": {"kubernetes": {"configMaps": False}}},
        {"config": {"kubernetes": {"configMaps": "False"}}},
        {"config": {"kubernetes": {"changes": 0}}},
    ],
    ids=str,
)
def test_config_maps_that_are_turned_off_in_any_way_are_neither_granted_nor_watched(values):
    assert ("", "configmaps") not in granted(values)
    settings = settings_of(**configs(render({**SHADOW, **values}))["detector"])
    assert "ConfigMap" not in {target.kind.name for target in built_in_targets(settings.kubernetes)}


def test_each_well_known_group_has_a_switch_that_the_notes_name_and_more_can_be_added():
    assert DEFAULTS["customResources"].keys() == {*SWITCHES, "extra"}
    values = extra("example.com", "widgets")
    values["customResources"] |= dict.fromkeys(SWITCHES, True)
    everything = granted(values)
    assert {("cert-manager.io", "certificates"), ("argoproj.io", "rollouts"), ("example.com", "widgets")} < {
        *everything
    }
    assert [name for pair in everything for name in pair if "*" in name or name == "secrets"] == []

    printed, text = notes(SHADOW), (CHART / "values.yaml").read_text()
    for switch in SWITCHES:
        if not DEFAULTS["customResources"][switch]:
            assert f"customResources.{switch}" in printed
            assert f"  {switch}: false  # " in text, "it says why it is off"


def test_the_bundled_alertmanagers_image_names_its_registry():
    pod = pod_of(render({"webhooks": HOOKS}), "detector-alertmanager")
    assert "." in pod["containers"][0]["image"].partition("/")[0], "CRI-O refuses a short name"


def test_files_to_restore_from_are_accepted_with_a_warning():
    assert "NO SILENCES ARE RESTORED from the ConfigMap earlier" in notes(MODES["people"])


@pytest.mark.parametrize("length", [8, 26, 27, 53])
def test_strimzi_can_name_its_pods_whatever_the_release_is_called(length):
    resources = render(MODES["strimzi"], release="detector".ljust(length, "x"))
    (kafka,), (pool,) = of_kind(resources, "Kafka"), of_kind(resources, "KafkaNodePool")
    assert len(f"{kafka}-{pool}-0") <= 63
    assert len(f"{kafka}-kafka-bootstrap") <= 63
    if length <= 26:
        assert pool == f"{kafka}-brokers", "a pool that the first release could make must keep its name, and its data"


@pytest.mark.parametrize(("brokers", "copies"), [(1, 1), (3, 3), (5, 3)])
def test_topics_on_strimzi_get_their_copies_however_many_brokers_are_up(brokers, copies):
    resources = render({**MODES["strimzi"], "strimzi": {"enabled": True, "replicas": brokers}})
    assert {config["kafka"]["replicationFactor"] for config in configs(resources).values()} == {copies}


def helm_test(port):
    (container,) = of_kind(render(SHADOW), "Pod")["detector-test"]["spec"]["containers"]
    command = [sys.executable, *container["command"][1:], "0", f"127.0.0.1:{port}"]
    return subprocess.run(command, capture_output=True, text=True)


def test_helm_test_says_in_words_that_no_pod_answers():
    result = helm_test(free_port())
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "no pod answers" in result.stderr


@pytest.mark.parametrize(
    ("ready", "metrics", "said"),
    [
        (200, 'detector_alertmanager_up{peer="a"} 1.0\ndetector_watch_optional_in_sight{kind="Route"} 0.0', "is well"),
        (200, 'detector_alertmanager_up{peer="a"} 0.0', "does not accept its alerts"),
        (503, "", "it is not ready"),
    ],
)
def test_helm_test_says_what_is_wrong(ready, metrics, said):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(ready if self.path == "/readyz" else 200)
            self.end_headers()
            self.wfile.write(metrics.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        result = helm_test(server.server_port)
        server.shutdown()
    assert said in result.stdout + result.stderr
    assert (result.returncode == 0) == (said == "is well")
