"""Reaching a real API server in the ways that kubectl does."""

import asyncio
import base64
import contextlib
import json
import os
import ssl
import sys
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import trustme
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from detector.config.kubernetes import KubernetesSettings
from detector.errors import DetectorError
from detector.watch.connection import ApiError, Connection
from detector.watch.proxies import proxy_for
from detector.watch.tuning import DEFAULT_TUNING, Tuning
from tests.services.apiserver import ApiServer
from tests.services.programs import free_port
from tests.watch.proxies import proxy

pytestmark = pytest.mark.services

EXEC_VERSION = "client.authentication.k8s.io/v1"
FAR = "https://far.test"  # a name that only the proxies know


def id_token(subject, expires):
    """The run of question marks puts the URL-safe alphabet's own characters into the claims."""
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject, "note": "??????>>>", "exp": expires}).encode())
    assert b"_" in claims
    return f"e30.{claims.decode().rstrip('=')}.c2ln"


GOOD_ID_TOKEN = id_token("ada", 2**33)


def write_old_authority(directory):
    """A certificate with no key identifiers, under an authority with none, as older EKS clusters have."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("old-ca", "old.test")}
    names = {name: x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]) for name in keys}
    extensions = {
        "old-ca": x509.BasicConstraints(ca=True, path_length=None),
        "old.test": x509.SubjectAlternativeName([x509.DNSName("old.test")]),
    }
    now = datetime.now(UTC)
    for name, key in keys.items():
        builder = x509.CertificateBuilder(
            names["old-ca"], names[name], key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
        )
        certificate = builder.add_extension(extensions[name], critical=False).sign(keys["old-ca"], hashes.SHA256())
        pem = serialization.Encoding.PEM
        (directory / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (directory / f"{name}.key").write_bytes(private)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("apiserver")
    write_old_authority(directory)
    server = ApiServer(
        directory,
        "--tls-sni-cert-key=old.test.crt,old.test.key:old.test",
        "--tls-sni-cert-key=far.pem,far.pem:far.test",
    )
    server.authority.issue_cert("far.test").private_key_and_cert_chain_pem.write_to_path(directory / "far.pem")
    with (directory / "tokens.csv").open("a") as tokens:
        tokens.write(f"{GOOD_ID_TOKEN},ada,ada\nsecond-token,grace,grace\n")
    with server:
        yield server


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "KUBECONFIG"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


def write(path, server, /, user=None, *, name="test", current=True, **cluster):
    cluster = {"server": server.url, "certificate-authority": str(server.directory / "ca.crt")} | {
        key.replace("_", "-"): value for key, value in cluster.items()
    }
    content = {
        "current-context": name if current else "",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {"token": server.token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


async def user_of(api):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    answer = await api.json(
        "/apis/authentication.k8s.io/v1/selfsubjectreviews", method="POST", body=review, deadline=60
    )
    return answer["status"]["userInfo"]


async def who(kubeconfig=None, tuning=DEFAULT_TUNING, **settings):
    async with Connection(KubernetesSettings(kubeconfig=kubeconfig, **settings), tuning) as api:
        return await user_of(api)


def plugin(folder, program, **fields):
    """A user whose credential plugin is this Python program, named by a relative path. It sets `status`."""
    path = folder / "bin" / "plugin"
    path.parent.mkdir(parents=True, exist_ok=True)
    answer = f"print(json.dumps(dict(apiVersion={EXEC_VERSION!r}, kind='ExecCredential', status=status)))"
    path.write_text(f"#!{sys.executable}\nimport json, os, subprocess, sys, time\n{program}\n{answer}\n")
    path.chmod(0o700)
    return {"exec": {"apiVersion": EXEC_VERSION, "command": "./bin/plugin", **fields}}


async def test_the_first_file_that_sets_a_current_context_decides(server, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    files = [
        str(tmp_path / "absent"),
        str(tmp_path / "empty"),
        write(tmp_path / "a", server, name="unchosen", current=False),
        write(tmp_path / "b", server, {"token": "second-token"}, name="staging"),
        write(tmp_path / "c", server, name="production"),
        write(tmp_path / "d", server, name="staging"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    assert (await who())["username"] == "grace"
    assert (await who(context="production"))["username"] == "admin"


async def test_paths_are_relative_to_the_file_that_holds_them(server, tmp_path):
    first = write(tmp_path / "one" / "config", server, name="other")
    second = write(tmp_path / "two" / "config", server, {"tokenFile": "token"}, certificate_authority="ca.crt")
    (tmp_path / "two" / "token").write_text("second-token\n")
    (tmp_path / "two" / "ca.crt").write_bytes((server.directory / "ca.crt").read_bytes())
    assert (await who(os.pathsep.join([first, second]), context="test"))["username"] == "grace"


async def test_it_impersonates(server, tmp_path):
    user = {"token": server.token, "as": "viewer", "as-uid": "7", "as-groups": ["one", "two"]}
    user["as-user-extra"] = {"example.com/scopes": ["read", "list"]}
    assert await who(write(tmp_path / "config", server, user)) == {
        "username": "viewer",
        "uid": "7",
        "groups": ["one", "two", "system:authenticated"],
        "extra": {"example.com/scopes": ["read", "list"]},
    }


async def test_a_plugin_prompts_on_stderr_and_is_told_of_the_cluster(server, tmp_path, capfd):
    program = "print('Open this link', os.environ['PROFILE'], os.environ['KUBERNETES_EXEC_INFO'], file=sys.stderr)"
    user = plugin(
        tmp_path,
        f"{program}\nstatus = dict(token=sys.argv[1])",
        args=["second-token"],
        env=[{"name": "PROFILE", "value": "dev"}],
        provideClusterInfo=True,
    )
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "test"}}]
    assert (await who(write(tmp_path / "config", server, user, extensions=extensions)))["username"] == "grace"
    told = json.loads(capfd.readouterr().err.partition("Open this link dev ")[2])
    authority = base64.b64encode((server.directory / "ca.crt").read_bytes()).decode()
    assert told["spec"] == {
        "interactive": False,
        "cluster": {"server": server.url, "certificate-authority-data": authority, "config": {"audience": "test"}},
    }


async def test_a_plugin_may_give_a_certificate(server, tmp_path):
    issued = server.authority.issue_cert("client.test", common_name="lin")
    status = {
        "clientCertificateData": issued.cert_chain_pems[0].bytes().decode(),
        "clientKeyData": issued.private_key_pem.bytes().decode(),
    }
    assert (await who(write(tmp_path / "config", server, plugin(tmp_path, f"status = {status}"))))["username"] == "lin"


async def test_a_plugin_runs_again_when_its_credential_expires(server, tmp_path):
    tuning = Tuning(reload_interval=0)
    first = {"token": server.token, "expirationTimestamp": datetime.now(UTC).isoformat()}
    kubeconfig = write(tmp_path / "config", server, plugin(tmp_path, f"status = {first}"))
    async with Connection(KubernetesSettings(kubeconfig=kubeconfig), tuning=tuning) as api, asyncio.timeout(60):
        plugin(tmp_path, "status = dict(token='second-token')")
        while (await user_of(api))["username"] != "grace":
            pass
        assert api.access.expires is None


async def test_a_plugin_that_hangs_at_a_renewal_holds_up_no_request(server, tmp_path):
    tuning = Tuning(reload_interval=0, reload_timeout=0.1, plugin_timeout=600)
    first = {"token": server.token, "expirationTimestamp": datetime.now(UTC).isoformat()}
    kubeconfig = write(tmp_path / "config", server, plugin(tmp_path, f"status = {first}"))
    async with asyncio.timeout(60), Connection(KubernetesSettings(kubeconfig=kubeconfig), tuning=tuning) as api:
        plugin(tmp_path, "time.sleep(120)")
        assert (await user_of(api))["username"] == "admin"


async def test_a_plugin_that_hangs_is_ended_with_its_children(server, tmp_path):
    tuning = Tuning(plugin_timeout=2)
    program = (
        f"child = subprocess.Popen(['sleep', '120'])\nopen('{tmp_path}/pid', 'w').write(str(child.pid))\nchild.wait()"
    )
    with pytest.raises(DetectorError, match=r"the credential plugin .*plugin gave no answer in 2s"):
        await who(write(tmp_path / "config", server, plugin(tmp_path, program)), tuning=tuning)
    with contextlib.suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((tmp_path / "pid").read_text())).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("program", "fields", "message"),
    [
        ("sys.exit(3)", {}, "exited with 3"),
        ("sys.exit(print('hunter2'))", {}, "did not print an ExecCredential"),
        ("status = {}", {}, "neither a token nor a certificate"),
        (
            "",
            {"command": "no-such-plugin", "installHint": "Run\n brew install it"},
            "cannot be run.*Run brew install it",
        ),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
async def test_a_plugin_that_fails_is_named(server, tmp_path, program, fields, message):
    with pytest.raises(DetectorError, match=message) as refusal:
        await who(write(tmp_path / "config", server, plugin(tmp_path, program, **fields)))
    assert "hunter2" not in str(refusal.value)


async def test_an_oidc_token_in_the_url_safe_alphabet_is_sent(server, tmp_path):
    user = {"auth-provider": {"name": "oidc", "config": {"id-token": GOOD_ID_TOKEN}}}
    assert (await who(write(tmp_path / "config", server, user)))["username"] == "ada"


async def test_an_expired_oidc_token_is_renewed_once_and_only_by_a_trusted_issuer(server, tmp_path):
    tuning = Tuning(reload_interval=0)
    port, spent, authority = free_port(), [], trustme.CA()
    issuer = f"https://127.0.0.1:{port}"

    async def answer(request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": f"{issuer}/token"})
        spent.append((await request.post())["refresh_token"])
        return web.json_response({"id_token": GOOD_ID_TOKEN, "refresh_token": "next"})

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
    config = {"id-token": id_token("ada", time.time() - 1), "refresh-token": "first", "client-id": "kubectl"}
    user = {"auth-provider": {"name": "oidc", "config": config}}
    config["idp-issuer-url"] = issuer
    try:
        with pytest.raises(DetectorError, match="did not renew it: its certificate is not trusted"):
            await who(write(tmp_path / "config", server, user), tuning=tuning)
        config["idp-certificate-authority-data"] = base64.b64encode(authority.cert_pem.bytes()).decode()
        async with Connection(
            KubernetesSettings(kubeconfig=write(tmp_path / "config", server, user)), tuning=tuning
        ) as api:
            api._suspect = True  # as after a broken connection
            assert (await user_of(api))["username"] == "ada"
        assert spent == ["first"]
    finally:
        await runner.cleanup()


async def test_a_socks_proxy_in_the_kubeconfig_resolves_the_name(server, tmp_path):
    async with proxy("socks5", server.port) as (address, asked):
        kubeconfig = write(tmp_path / "config", server, proxy_url=f"socks5://ada:p%40ss@{address}", server=FAR)
        assert (await who(kubeconfig))["username"] == "admin"
    assert asked == [("far.test", "ada", "p@ss")]


@pytest.mark.parametrize("scheme", ["socks5", "http"])
async def test_a_proxy_in_the_environment_is_used(server, tmp_path, monkeypatch, scheme):
    async with proxy(scheme, server.port) as (address, asked):
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://{address}")
        monkeypatch.setenv("NO_PROXY", "10.0.0.0/8,.svc")
        assert (await who(write(tmp_path / "config", server, server=FAR)))["username"] == "admin"
    assert asked == [("far.test",)]


@pytest.mark.parametrize("scheme", ["socks5", "http"])
async def test_a_proxy_that_is_down_is_blamed(server, tmp_path, scheme):
    with pytest.raises(ApiError, match=r"^cannot connect to the proxy$"):
        await who(write(tmp_path / "config", server, proxy_url=f"{scheme}://ada:hunter2@127.0.0.1:{free_port()}"))


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("10.96.0.0/12", "https://10.96.0.1", True),
        ("10.96.0.0/12", "https://10.112.0.1", False),
        ("example.com, fd00::/8", "https://[fd00::1]:6443", True),
        ("fd00::1", "https://[fd00::1]:6443", True),
        ("[fd00::1]:443", "https://[fd00::1]:6443", False),
        ("10.0.0.1:6443", "https://10.0.0.1:6443", True),
        ("0.0.1", "https://10.0.0.1", False),
        ("Example.com", "https://api.example.com", True),
        ("example.com", "https://example.com", True),
        ("example.com", "https://badexample.com", False),
        (".example.com", "https://example.com", False),
        ("*.example.com", "https://api.example.com", True),
        ("example.com:443", "https://example.com", True),
        ("nonsense/99,*", "https://example.com", True),
        ("", "https://127.0.0.1:6443", True),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert str(proxy_for(url)) == ("None" if direct else "http://proxy.test:3128")


async def test_netrc_is_not_read(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login anonymous password hunter2\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert (await who(write(tmp_path / "config", server)))["username"] == "admin"


async def test_an_old_authority_is_trusted_though_python_is_strict(server, tmp_path, monkeypatch):
    lenient = ssl.create_default_context

    def as_in_python_3_13(**arguments):
        context = lenient(**arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    old = str(server.directory / "old-ca.crt")
    with pytest.raises(ssl.SSLCertVerificationError):
        await asyncio.open_connection(
            "127.0.0.1", server.port, ssl=ssl.create_default_context(cafile=old), server_hostname="old.test"
        )
    kubeconfig = write(tmp_path / "config", server, certificate_authority=old, tls_server_name="old.test")
    assert (await who(kubeconfig))["username"] == "admin"
    with pytest.raises(ApiError, match="its certificate is not trusted"):
        await who(write(tmp_path / "config", server, certificate_authority=old))


@pytest.mark.parametrize(
    ("user", "cluster", "message"),
    [
        ({"token": "hunter2", "as-groups": ["one"]}, {}, "need a user in `as`"),
        ({"auth-provider": {"name": "azure"}}, {}, "the auth-provider azure is gone from kubectl too"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "hunter2"}}}, {}, "not a JSON Web Token"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": id_token("ada", 1)}}}, {}, "no refresh-token"),
        (None, {"proxy_url": "socks4://ada:hunter2@127.0.0.1"}, "proxy-url must be an http://, https:// or socks5://"),
        (None, {"proxy_url": "socks5://127.0.0.1", "tls_server_name": "far.test"}, "tls-server-name cannot be used"),
        (None, {"server": ""}, "no server URL for cluster test"),
    ],
)
async def test_what_cannot_be_had_is_refused_without_quoting_a_credential(server, tmp_path, user, cluster, message):
    with pytest.raises(DetectorError, match=message) as refusal:
        await who(write(tmp_path / "config", server, user, **cluster))
    assert "hunter2" not in str(refusal.value)
