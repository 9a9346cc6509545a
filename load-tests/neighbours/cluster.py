"""Starts the control plane and the controllers. They end with the pid namespace that the test runs in."""

import json
import os
import secrets
import subprocess
from pathlib import Path

from neighbours.api import HOST, PORT, Api, Failure, wait_until
from neighbours.manifests import namespace

CONTROLLERS = ("karpenter", "kwok", "descheduler", "rollouts", "cert-manager", "flagger")
_DEFINITIONS = (
    "src-karpenter/kwok/charts/crds/*.yaml",
    "src-karpenter/kwok/apis/crds/*.yaml",
    "src-rollouts/manifests/crds/*-crd.yaml",
    "src-cert-manager/deploy/crds/*.yaml",
    "src-flagger/artifacts/flagger/crd.yaml",
)
_KWOK_STAGES = ("node/fast/node-*.yaml", "node/heartbeat-with-lease/node-*.yaml", "pod/general/pod-*.yaml")
_DESCHEDULER_POLICY = {
    "apiVersion": "descheduler/v1alpha2",
    "kind": "DeschedulerPolicy",
    "maxNoOfPodsToEvictPerNamespace": 1,
    "profiles": [
        {
            "name": "old-pods",
            "plugins": {"deschedule": {"enabled": ["PodLifeTime"]}},
            "pluginConfig": [
                {"name": "PodLifeTime", "args": {"maxPodLifeTimeSeconds": 180, "namespaces": {"include": ["scrapers"]}}}
            ],
        }
    ],
}


class Programs:
    """The programs that run in the background, each with a log in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, program: str | Path, *arguments: str, name: str = "", **variables: str) -> None:
        name = name or Path(program).name
        with (self.folder / f"{name}.log").open("w") as log:
            self._running[name] = subprocess.Popen(
                [program, *arguments],
                cwd=self.folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def ended(self) -> list[str]:
        return [name for name, process in self._running.items() if process.poll() is not None]


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    if done.returncode:
        raise Failure(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def start_control_plane(programs: Programs) -> Api:
    folder = programs.folder
    key, certificate = folder / "tls.key", folder / "tls.crt"
    output_of("ip", "link", "set", "lo", "up")
    subject = ("-subj", "/CN=neighbours", "-addext", f"subjectAltName=IP:{HOST}")
    output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject)
    (folder / "tokens.csv").write_text(f"{secrets.token_hex()},admin,admin,system:masters\n")
    api = Api(folder)
    kubeconfig = api.write_kubeconfig(folder / "kubeconfig")
    os.environ["KUBECONFIG"] = str(kubeconfig)

    programs.start("etcd", "--unsafe-no-fsync", "--heartbeat-interval=500", "--election-timeout=5000")
    programs.start(
        "kube-apiserver",
        f"--etcd-servers=http://{HOST}:2379",
        f"--bind-address={HOST}",
        f"--secure-port={PORT}",
        "--advertise-address=192.0.2.1",  # only written to the `kubernetes` endpoints, which may not be loopback
        "--service-cluster-ip-range=10.96.0.0/16",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--feature-gates=WatchList=false",  # on etcd 3.4 it fails every watch that names no resource version
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={certificate}",
        f"--service-account-signing-key-file={key}",
    )
    wait_until(lambda: api.request("GET", "/api/v1/namespaces/kube-system"), "the API server")
    # On a busy machine a leader would lose its lease, and a node would miss its heartbeats.
    common = (f"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false")
    programs.start("kube-controller-manager", *common, "--node-monitor-grace-period=10m")
    programs.start("kube-scheduler", *common)
    return api


def start_controllers(programs: Programs, api: Api, built: Path, metrics_url: str) -> None:
    """Starts what `build` has left in `built`. Flagger only asks once whether `metrics_url` is there."""
    definitions = [f"--filename={path}" for pattern in _DEFINITIONS for path in built.glob(pattern)]
    output_of("kubectl", "apply", "--server-side", *definitions)
    output_of("kubectl", "wait", "--for=condition=Established", "--timeout=4m", "crd", "--all")
    api.apply(namespace("argo-rollouts"), namespace("cert-manager"))
    (programs.folder / "descheduler.json").write_text(json.dumps(_DESCHEDULER_POLICY))

    binaries = built / "bin"
    kubeconfig = f"--kubeconfig={os.environ['KUBECONFIG']}"
    stages = built / "src-kwok/kustomize/stage"
    programs.start(
        binaries / "kwok",
        kubeconfig,
        "--manage-all-nodes",
        "--cidr=10.244.0.0/16",
        "--node-lease-duration-seconds=120",
        *(f"--config={path}" for pattern in _KWOK_STAGES for path in stages.glob(pattern)),
    )
    programs.start(
        binaries / "karpenter",
        DISABLE_LEADER_ELECTION="true",
        KARPENTER_SERVICE="karpenter",
        SYSTEM_NAMESPACE="kube-system",
    )
    programs.start(
        binaries / "descheduler",
        kubeconfig,
        "--policy-config-file=descheduler.json",
        "--descheduling-interval=1m",
        "--secure-port=0",
    )
    ports = ("--healthzPort=8180", "--metricsPort=8190")  # Karpenter has the usual ones
    rollouts = programs.folder / "rollouts-controller"  # upstream's name, which is also that of its field manager
    rollouts.symlink_to(binaries / "rollouts")
    programs.start(rollouts, kubeconfig, "--leader-elect=false", *ports)
    programs.start(binaries / "cert-manager")
    programs.start(
        binaries / "flagger",
        kubeconfig,
        "--mesh-provider=kubernetes",
        f"--metrics-server={metrics_url}",
        "--port=8280",
        "--log-level=info",
    )
