"""A day with something of everything, and ways to ask about it."""

import json

from click.testing import CliRunner

from detector.cli import main
from detector.engine.engine import Engine
from detector.engine.incidents.silence_log import Coverage
from detector.engine.output import Silence
from tests.engine.incidents.faults import App
from tests.scenario import HOUR, MINUTE, settings_of
from tests.web.site import cluster, dead_node, stuck_pod

GOOD, BAD = "registry.example.com/shop/api:1.4.1", "registry.example.com/shop/api:1.4.2"


def running(name="lab", **config):
    """A cluster whose engine forgets as the service's does."""
    lab = cluster(name, **config)
    lab.engine = Engine(name, settings_of(**config))
    for observation in lab.stream:
        lab.engine.observe(observation)
    return lab


def let_pass(lab, seconds):
    """Skips a long quiet time, without its heartbeats."""
    lab.now += seconds
    lab.engine.watch_status.now = lab.engine.watch_status.heard = lab.now
    lab.wait(HOUR)


def bad_release(lab, namespace="shop"):
    app = App(lab, "api", namespace, image=GOOD)
    lab.wait(2 * HOUR)
    app.release(image=BAD)
    lab.wait(40)
    app.crash()
    lab.wait(6 * MINUTE)
    return app


def roll_back(app):
    app.release(writer="kubectl-rollout", image=GOOD)
    app.mend()
    app.lab.wait(5 * MINUTE)


def passing_trouble(lab, name="job", namespace="batch", lasting=4 * MINUTE):
    pod = stuck_pod(lab, name, namespace)
    lab.wait(lasting)
    lab.delete(pod)
    lab.wait(3 * MINUTE)


def acknowledge(lab, incident, by="ana", comment="replacing the disk"):
    """Tells the engine what delivery would, once Alertmanager has the silence."""
    silence = Silence("1", by, comment, (), acknowledgement=True, starts=lab.now, expires=None)
    lab.engine.silences.note({incident.id: Coverage((silence,), is_whole=True)}, lab.now)


def eventful_day(name="lab", **config):
    """Two incidents have resolved, in `shop` and `batch`. A node with pods of `orders` is dead, and one is pending."""
    lab = running(name, **config)
    roll_back(bad_release(lab))
    passing_trouble(lab)
    lab.wait(HOUR)
    dead_node(lab, "payroll")
    stuck_pod(lab, "late", "batch")
    lab.wait(MINUTE)
    return lab


def ask(site, path):
    return json.loads(site.get(f"/api/v1/{path}"))


def every_page(site, path, key):
    pages = [ask(site, path)]
    while cursor := pages[-1]["next"]:
        pages.append(ask(site, f"{path}&cursor={cursor}"))
    return [item for page in pages for item in page[key]]


def roots(answer):
    return [incident["root"]["name"] for incident in answer["incidents"]]


def id_of(site, root):
    return next(each["id"] for each in ask(site, "incidents?limit=1000")["incidents"] if each["root"]["name"] == root)


def detector(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout
