"""The Helm undo finds its revision when it is run. Here it is run as printed, by the real Helm."""

import os
import subprocess
import time
from pathlib import Path

from detector.engine.base import words
from detector.engine.incidents.undo.steps import RollBackRelease
from detector.engine.text import undo as undo_words
from tests.services.programs import program, wait_until

SETTINGS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: '{{ .Values.mode }}'}}"


def test_it_reaches_the_last_good_revision_however_often_it_is_run_and_else_does_nothing(apiserver, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: store, version: 1.0.0}")
    (tmp_path / "templates" / "settings.yaml").write_text(SETTINGS)
    namespace = apiserver.create_namespace()
    folders = [str(Path(program(name)).parent) for name in ("helm", "kubectl")]
    environment = os.environ | {"KUBECONFIG": str(apiserver.write_kubeconfig())}
    environment["PATH"] = os.pathsep.join([*folders, os.environ["PATH"]])

    def run(command):
        return subprocess.run(["sh", "-c", command], env=environment, capture_output=True, text=True, check=False)

    def release(mode):
        """Returns a time at which this was the latest release."""
        result = run(f"helm -n {namespace} upgrade --install store {tmp_path} --set mode={mode}")
        assert result.returncode == 0, result.stderr
        ended = time.time()
        wait_until(lambda: int(time.time()) > ended, "the next second")
        return ended

    def after_undoing(began):
        command = undo_words.command((RollBackRelease(namespace, "store", began),))
        status = run(words.in_context(command, "test")).returncode
        return status, run(f"kubectl -n {namespace} get configmap settings -o jsonpath={{.data.mode}}").stdout

    first, _, bad, _ = map(release, ("old", "good", "bad", "worse"))
    assert after_undoing(first) == (1, "worse")
    assert after_undoing(bad) == (0, "good")
    assert after_undoing(bad) == (0, "good")
