"""The names that go into a runbook's commands: whose they are, who may see them, and that none can do harm."""

import html as markup
import re
import shlex

import pytest
from playwright.sync_api import expect

from detector.engine.output import Alert, Incident, Step, Subject
from detector.reports import html
from detector.reports.page import placeholders, runbooks
from detector.reports.report import Report
from tests.web.site import cluster, dead_node, incident_on, stuck_pods

HOSTILE = "a b", "$(reboot)", "`id`", "a;b", "it's", "a\\", "--kubeconfig=x", "-A", "a\nb", "a\n", "<b>", "a,b=c", "*"


def commands_in(page):
    commands = re.findall(r'<div class="command"><code>(.*?)</code>', page, re.S)
    return [markup.unescape(re.sub(r"<[^>]+>", "", each)) for each in commands]


def filled(alertname, subject, objects="", next_step="", chain=(), context="", node=""):
    labels = {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name, "api_group": subject.group}
    alert = Alert(labels | {"alertname": alertname, "node": node}, {"objects": objects, "next_step": next_step}, 0)
    steps = tuple(Step(each, "") for each in chain)
    incident = Incident("a1", "lab", subject, "warning", 0, None, 1, 0, "", "", (), "", "", "", "", (), chain=steps)
    return commands_in(runbooks.as_html(f"{alertname}.md", placeholders.names_of(incident, alert, context)))


def test_with_no_names_every_command_is_as_it_was_written():
    for name, text in runbooks.shipped().items():
        written = [line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()]
        assert commands_in(runbooks.as_html(name, {})) == written


@pytest.mark.parametrize("name", HOSTILE)
def test_a_name_that_is_more_than_a_plain_word_goes_into_no_command(name):
    for file in runbooks.shipped():
        objects, step = f"Pod/{name}", f"kubectl logs pod/{name} -c '{name}'"
        commands = filled(file.removesuffix(".md"), Subject(name, name, name), objects, step, node=name)
        assert commands == commands_in(runbooks.as_html(file, {}))


@pytest.mark.parametrize("context", [name for name in HOSTILE if name.isprintable()])
def test_a_context_is_one_argument(context):
    (command,) = filled("ImageGCFailing", Subject("Node", "", "node-a"), context=context)
    assert shlex.split(command) == ["kubectl", f"--context={context}", "describe", "node", "node-a"]


def test_a_name_stands_only_where_its_kind_is_asked_for():
    volume, _, claim = filled("VolumeFailed", Subject("PersistentVolume", "", "pv-1"), "PersistentVolume/pv-1")
    assert (volume.split()[-1], claim.split()[-1]) == ("persistentvolume/pv-1", "persistentvolumeclaim/NAME")
    certificate = Subject("Certificate", "shop", "web", "cert-manager.io")
    (command,) = filled("ResourceNotReady", certificate, "Certificate/web")
    assert command == "kubectl -n shop describe certificate.cert-manager.io/web"
    assert "'NAME:.metadata.name," in filled("ServicePortMismatch", Subject("Service", "shop", "web"))[1]
    assert "-n NAMESPACE" in filled("DetectorBlind", Subject("Namespace", "shop", "shop"))[0]


def test_the_container_of_another_pod_is_not_taken():
    logs, _ = filled("PodCrashLooping", Subject("Deployment", "shop", "web"), "Pod/web-1", "kubectl logs db-0 -c db")
    assert logs == "kubectl -n shop logs web-1 -c CONTAINER --previous"


def test_what_holds_up_a_node_or_a_webhook_is_named():
    node, hook = Subject("Node", "", "node-a"), Subject("ValidatingWebhookConfiguration", "", "policy")
    budget, service = Subject("PodDisruptionBudget", "shop", "web"), Subject("Service", "gate", "policy")
    assert filled("NodeDrainStuck", node, chain=[budget, node])[1] == "kubectl -n shop describe pdb web"
    assert filled("AdmissionWebhookUnavailable", hook, chain=[service, hook])[1].startswith("kubectl -n gate get")


def test_one_who_may_not_read_incidents_gets_the_runbook_without_names(serve):
    lab = cluster()
    stuck_pods(lab, 1)
    site, id = serve(lab), incident_on(lab, "job-000").id
    path = f"/runbooks/PodStuckTerminating.md?incident={id}"
    assert "job-000" in site.get(path, Accept="text/html")
    assert site.request("/", Host="elsewhere.test").status == 403
    refused = site.get(path, Accept="text/html", Host="elsewhere.test")
    assert "job-000" not in refused
    assert f'href="../#{id}"' in refused


@pytest.mark.parametrize("is_saved", [False, True])
def test_each_alerts_link_gives_the_runbook_its_own_names(serve, page, tmp_path, is_saved):
    lab = cluster()
    dead_node(lab, "api", "web")
    (file := tmp_path / "report.html").write_text(html.render(Report.of([lab.engine])))
    page.goto(file.as_uri() if is_saved else serve(lab).url)
    for name in "web", "api":
        page.locator(".alerts").evaluate("fold => fold.open = true")
        page.locator(".alert", has_text=f"orders/{name}").get_by_role("link", name="Runbook").click()
        command = page.locator(".runbook .command:visible code").first
        expect(command).to_have_text(f"kubectl -n orders describe deployment/{name}")
        page.locator("a:visible", has_text="Back to the incident").click()
        expect(page.locator(".incident > summary")).to_be_focused()
