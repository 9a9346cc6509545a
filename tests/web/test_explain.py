"""`detector explain`, on a running service and on files."""

import json

from click.testing import CliRunner

from detector.cli import main
from tests.scenario import MINUTE, ROOT
from tests.services.programs import free_port
from tests.web.site import cluster, stuck_pod

EXAMPLE = ROOT / "examples" / "drill.jsonl.gz"


def explain(*arguments, **env):
    return CliRunner().invoke(main, ["explain", *map(str, arguments)], env=env)


def test_it_asks_the_detector_that_the_settings_name(serve):
    lab = cluster()
    stuck_pod(lab, "job\x1b[2J")
    lab.wait(MINUTE)
    site = serve(lab)
    text = explain("pod/job\x1b[2J", DETECTOR_LISTEN=site.address).stdout
    assert "Not yet: PodStuckTerminating is pending, and fires at 08:02 UTC" in text.splitlines()[1]
    assert "job\\x1b[2J" in text
    (explanation,) = json.loads(explain("pod/job\x1b[2J", "--url", site.url, "-o", "json").stdout)["explanations"]
    assert explanation["troubles"][0]["firesAt"] == "2027-01-15T08:02:31Z"


def test_it_reads_files_under_the_settings_that_it_is_given(tmp_path):
    (config := tmp_path / "config.yaml").write_text("ignore: [{kinds: [Node]}]")
    brief = explain("node/node-b", EXAMPLE).stdout
    assert "Node node-b is at the root of this incident" in brief.splitlines()[1]
    assert "These found nothing" not in brief
    assert "These found nothing" in explain("node/node-b", EXAMPLE, "--verbose").stdout
    assert "NodeNotReady is ignored by ignore[0]" in explain("node/node-b", EXAMPLE, "--config", config).stdout


def test_bad_questions_and_absent_detectors_are_refused_with_the_cause(serve):
    site = serve(cluster())
    for arguments, cause in (
        (["web", "--url", site.url], "expected KIND/NAME"),
        (["pod/web", "--url", site.url, "--cluster", "elsewhere"], "nothing is known of cluster elsewhere"),
        (["pod/web", "--url", f"{site.url}/wrong"], "it answers 404"),
        (["pod/web", "--url", f"http://127.0.0.1:{free_port()}"], "cannot ask the detector"),
        (["pod/web", EXAMPLE, "--url", site.url], "either PATHS or --url"),
    ):
        result = explain(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert site.request("/api/v1/explain?object=web").status == 400
