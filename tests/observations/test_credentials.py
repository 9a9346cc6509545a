"""Which parts of a text are credentials. Every secret here is made up."""

import base64
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.observations.credentials import masked, masked_output

# Each has § where the secret goes.
FORMS = [
    # Users and passwords before an @
    "cannot reach postgres://app:§@db:5432/app",
    "cannot reach redis://:§@cache",
    "tried http://a:80,https://app:§@b/path",
    "cannot connect to app:§@tcp(db:3306)/shop",
    "dial app:§@db:5432 failed",
    'invalid reference "robot:§@registry.example.com/shop/web"',
    "jdbc:oracle:thin:scott/§@//db/app",
    # Options
    'command timed out: "mysqladmin ping --password=§" timed out after 1s',
    "run --db-password § --verbose",
    "etcdctl --api-key '§' get",
    'command ["vault" "--token" "§"] failed',
    '["login","--password","§"]',
    "java -Dspring.datasource.password=§ -jar app.jar",
    "java -Djavax.net.ssl.keyStorePassword=§",
    "redis-server --requirepass §",
    "Exec lifecycle hook ([sh -c mysqladmin -uroot -p§ shutdown]) failed",
    'command "redis-cli -h localhost -a § ping" timed out',
    "mongosh -u root -p § --eval ping",
    "sqlcmd -S db -U sa -P § -Q 'select 1'",
    "sshpass -p § ssh backup",
    "docker login -u robot -p § registry.example.com",
    "+ curl -u admin:§ http://api",
    "sqlplus scott/§",
    "Command ['curl', '-u', 'admin:§', 'http://api'] failed",
    "curl -fsSu admin:§ http://api",
    "smbclient -L files -U backup%§",
    "rabbitmqctl change_password app §",
    "mc alias set store https://store:9000 admin §",
    "iscsiadm -m node -n node.session.auth.password -v §",
    "ERR unknown command `auth`, with args beginning with: `§`",
    # Settings
    'psql: connection "host=db user=app password=§" failed',
    "PGPASSWORD=§ psql -c 'select 1'",
    "MYSQL_PWD=§ mysql",
    "DB_PASS=§",
    "DB_PASSWORD_PROD=§",
    "AWS_SECRET_ACCESS_KEY='§'",
    "Server=db;User Id=sa;Pwd=§",
    "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=§",
    'PlainLoginModule required username="app" password="§";',
    'client_secret = "§"',
    "{:password => '§'}",
    "<dbPassword>§</dbPassword>",
    "[('password', '§'), ('port', '80')]",
    "ALTER USER app WITH PASSWORD '§'",
    "CREATE USER app IDENTIFIED BY '§'",
    'spec.password: Invalid value: "§": too short',
    # JSON, YAML and Go
    '{"apiKey": "§", "port": 80}',
    'msg="{\\"token\\":\\"§\\",\\"port\\":80}"',
    "{'secret': '§'}",
    "DB_PASSWORD: §",
    "bad values:\n  token: §\n  port: 80",
    "password: |\n  §",
    "login failed with password: §",
    "config {User:app Password:§ Port:80}",
    '[{password,<<"§">>}]',
    "map[password:§ user:app]",
    '{"name":"DB_PASSWORD","value":"§"}',
    "- name: API_TOKEN\n  value: §",
    "EnvVar{Name:DB_PASSWORD,Value:§",
    'core.EnvVar{Name:"DB_PASSWORD", Value:"§", ValueFrom:(*core.EnvVarSource)(nil)}',
    'cannot patch {"stringData":{§}}',
    # Headers and queries
    'command "curl -H Authorization: Bearer § localhost" timed out',
    "curl -H 'X-Api-Key: §' localhost",
    "curl -H 'PRIVATE-TOKEN: §' localhost",
    "Cookie: §",
    'Get "http://192.0.2.7:8080/health?token=§": dial tcp 192.0.2.7:8080: connect: connection refused',
    "GET /items?page=2&access_token=§&size=5 401",
    "https://maps.example.com/api?key=§",
    "https://shop.blob.example.com/a?sv=2024&sig=§",
    "https://s3.example.com/a?X-Amz-Signature=§&X-Amz-Expires=60",
    "http://metrics:8086/write?u=app&p=§&db=shop",
    "map[Accept:[*/*] X-Auth-Token:[§]]",
    "map[Authorization:[Bearer §]]",
    'http.Header{"X-Api-Key":[]string{"§"}}',
    '{"Authorization": ["§"]}',
    # Refused by a parser
    'invalid value "§" for flag -token: parse error',
    "Invalid value § for configuration ssl.key.password",
    "assigning DB_PASSWORD to Password: converting '§' to type int",
    # Subscripts
    "Array ( [password] => § )",
    "settings['api_key'] = '§'",
    'data[password]: Invalid value: "§": too short',
    # Escaped
    "next=%2Flogin%3Fpassword%3D§",
    "/login?next=amqp%3A%2F%2Fapp%3A§%40mq&page=2",
    "state=%7B%22token%22%3A%22§%22%7D",
    "<p>{&quot;password&quot;:&quot;§&quot;}</p>",
    "\\u003cpassword\\u003e§\\u003c/password\\u003e",
]

HARMLESS = [
    'MountVolume.SetUp failed for volume "keys" : secret "keys" not found',
    'MountVolume.SetUp failed for volume "kube-api-access-x7k2p" : failed to fetch token: pods "a" not found',
    'MountVolume.SetUp failed for volume "default-token-x7k2p" : failed to sync secret cache: timed out waiting',
    'MountVolume.SetUp failed for volume "db" : references non-existent secret key: password',
    "references non-existent secret key: tls.crt",
    "unmounted volumes=[db-password api-token], unattached volumes=[kube-api-access-x7k2p db-password]: timed out",
    "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
    "Error: couldn't find key password in Secret shop/db-credentials",
    "Error: couldn't find key DB_PASSWORD in Secret shop/db",
    'could not read secret "db-password": secrets "db-password" is forbidden',
    "could not read secret shop/db-password: gone",
    'cannot sync secret="shop/db-password"',
    "failed to get secret: shop/db2-credentials",
    "Unable to retrieve some image pull secrets (registry-token); attempting to pull the image may not succeed.",
    "failed to fetch token: 401",
    "failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized",
    'failed to fetch oauth token: Post "https://auth.example.com/token?scope=repository%3Aweb%3Apull": EOF',
    "failed to get token: oauth2: cannot fetch token: 400 Bad Request",
    "error getting credentials: NoCredentialProviders: no valid providers in chain",
    "pull access denied, may require authorization: server message: insufficient_scope: authorization failed",
    "no basic auth credentials",
    'www-authenticate: Bearer realm="https://auth.example.com/token"',
    "invalid bearer token, token has expired",
    "0/3 nodes are available: 3 node(s) had untolerated taint {example.com/key: gpu}.",
    "toleration key=dedicated is not allowed",
    'FATAL: password authentication failed for user "app"',
    "Access denied for user 'root'@'192.0.2.7' (using password: YES)",
    "password: must be at least 8 characters",
    "sh: DB_PASSWORD: parameter not set",
    "--password is required",
    "DB_PASSWORD_FILE=/run/secrets/db secretName=db automountServiceAccountToken=false bypass=cache",
    "Issuing certificate as Secret does not exist",
    'Stored new private key in temporary Secret resource "web-tls-x7k2p"',
    "initializing source docker://registry:5000/shop/web@sha256:0a1b: manifest unknown",
    "initializing source docker://web:1.2@sha256:0a1b: manifest unknown",
    'Back-off pulling image "registry:5000/web:1.2@sha256:' + "0a1b" * 16 + '"',
    "stored artifact for revision main@sha1:0a1b2c3d",
    'Get "http://api:8080/users/jo@example.com": EOF',
    "GET https://npm.example.com:4873/@shop/ui",
    "cannot clone ssh://git@example.com:22/shop or git@example.com:shop/web.git",
    "denied for serviceAccount:web@shop.iam.example.com",
    'User "system:serviceaccount:shop:token-cleaner" cannot list resource "secrets"',
    "Created pod: sk-learn-trainer-5d8f7c9b6d-x7k2p",
    "mysqladmin ping -h db -P 3306 -p",
    "dial tcp 192.0.2.7:5432: connect: connection refused",
    "KeyError: 'DATABASE_URL'",
    'File "/usr/lib/python3.11/site-packages/urllib3/connectionpool.py", line 715, in urlopen',
    "org.springframework.beans.factory.UnsatisfiedDependencyException: no bean",
    "token_count=5120 PASSWORD_POLICY=strict PWD=/srv/app",
    "GET http://store:8500/v1/kv?key=shop/config&ref=" + "0a1b" * 5,
    "cannot reach postgres://db:5432/shop?user=jo%40example.com&options=a%3Db",
    'parse "http://db:$(PORT)": invalid port ":$(PORT)" after host',
    'parse "http://db:tcp://192.0.2.7:80": invalid port ":tcp:" after host',
    'cannot patch {"kind":"ConfigMap","data":{"mode":"fast"}}: secret "a" not found',
    "failed to fetch token: [first error, second error]",
    'invalid value "ten" for flag -token-ttl: parse error',
    "serve -u app -p 8080 with AUTH=oidc/google",
    "basic validation failed for http://api:8080/health",
]


@pytest.mark.parametrize("secret", ["hunter2", "marmalade", "73519", "spring"])
@pytest.mark.parametrize("form", FORMS)
def test_a_credential_is_masked_and_nothing_else(form, secret):
    assert masked(form.replace("§", secret)) == form.replace("§", "***")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dial amqp://app:hun/ter@2@mq failed", "dial amqp://app:***@mq failed"),
        ("cannot reach postgres://app:12/hunter@db/shop", "cannot reach postgres://app:***@db/shop"),
        ("cannot reach http://app:8080/hunter@proxy:3128", "cannot reach http://app:***@proxy:3128"),
        ("postgres://app:" + "a%2F" * 400 + "@db", "postgres://app:***@db"),
        (
            "unable to access 'https://0a1b2c3d4e5f@git.example.com/a'",
            "unable to access 'https://***@git.example.com/a'",
        ),
        ("https://0a1b2c:x-oauth-basic@git.example.com", "https://***:***@git.example.com"),
        ('{"password":"hun\\"ter 2","port":80}', '{"password":"***","port":80}'),
        ('{"password":73519}', '{"password":***}'),
        ('password="cut off in the midd', 'password="***'),
        ("Cookie: theme=dark; id=hunter2 was refused", "Cookie: *** was refused"),
        ("sent Basic " + base64.b64encode(b"app:hunter2").decode(), "sent Basic ***"),
        ("refused Bearer hunter2hunter2", "refused Bearer ***"),
        ("Authorization: Acme 9fK2xq7Lm was refused", "Authorization: *** was refused"),
        ("token '9fK2xq7Lm' has expired", "token '***' has expired"),
        ("join --upload-key " + "0a1b" * 8, "join --upload-key ***"),
        ("sent Shop-Subscription-Key: 9fK2xq7Lm", "sent Shop-Subscription-Key: ***"),
        ('{"auth":"' + base64.b64encode(b"ci:pw").decode() + '"}', '{"auth":"***"}'),
        ("https://shop.example.com/run?code=" + "aB3_" * 8 + "==&n=1", "https://shop.example.com/run?code=***&n=1"),
        ('{"data":{"url":"aHVudGVyMg=="},"kind":"Secret"}', '{"data":{***},"kind":"Secret"}'),
        (
            'parse "pg://app:hun": invalid port ":hun" after host',
            'parse "pg://app:***": invalid port ":***" after host',
        ),
        ("Port could not be cast to integer value as 'hun'", "Port could not be cast to integer value as '***'"),
        ("graph-shell -u app -p 2hunter ping", "graph-shell -u app -p *** ping"),
        ("GRAPH_AUTH=admin/hunter2 is invalid", "GRAPH_AUTH=*** is invalid"),
        ("invalid token: 9fK2xq7Lm", "invalid token: ***"),
        ("login with password hunter2 failed", "login with password *** failed"),
        ("\x1b[31mpassword\x1b[0m=hunter2", "password=***"),
        ("a\n-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----\nb", "a\n***\nb"),
        ('"-----BEGIN PRIVATE KEY-----\\nhunter2\\nhun', '"***'),
        ("hunter2\nhun==\n-----END EC PRIVATE KEY-----\nb", "***\nb"),
        ("POST https://hooks.slack.com/services/T0/B0/hunter2: 404", "POST https://hooks.slack.com/services/***: 404"),
    ],
)
def test_awkward_credentials_are_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "prefix", ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk-", "sk_live_", "AIza", "ya29.", "hvs.", "sha256~", "eyJ"]
)
def test_a_token_is_known_by_its_prefix(prefix):
    assert masked(f"refused {prefix}{'Ab1' * 12}, giving up") == "refused ***, giving up"


@pytest.mark.parametrize("text", HARMLESS)
def test_a_harmless_message_stays_whole(text):
    assert masked(text) == text
    assert masked_output(text) == text


@pytest.mark.parametrize("word", ["Zm9vYmFyQmF6UXV4MTIzNDU2Nzg5MEFCQ0Q=", "0a" * 32])
def test_a_long_random_word_is_an_id_in_a_message_and_a_key_in_a_containers_output(word):
    assert (masked(f"using {word}"), masked_output(f"using {word}")) == (f"using {word}", "using ***")


SECRETS = st.text(string.ascii_letters + string.digits + "!#$%*+-./_~", max_size=30).map("Zq7{}9qZ".format)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FORMS + HARMLESS), min_size=1, max_size=4), st.sampled_from([" ", "\n", ": "]), SECRETS)
def test_no_secret_survives_among_other_messages(parts, joint, secret):
    result = masked(joint.join(parts).replace("§", secret))
    assert "Zq7" not in result
    assert "9qZ" not in result


PIECES = ["password", "token", "key", "Cookie", "Bearer ", "mysql -p", "pg://", "a", "B2", "***", "db:1", "\n", " "]
PIECES += ["%3D", "%22", "&quot;", "Authorization: ", "[", "]"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, *"=:@\"'\\/?&,;<>-"]), max_size=16).map("".join))
def test_masking_twice_changes_nothing(text):
    for mask in (masked, masked_output):
        assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "cannot open amqp%3A%2F%2Fapp%3Ahunter2%40broker%3A5672",
        r"cannot open amqp://app:hunter2\u0040broker:5672",
        "pa\x1b[1mssword=hunter2",
    ],
)
def test_a_credential_whose_only_hint_is_escaped_or_parted_by_a_colour_is_found(text):
    assert "hunter2" not in masked(text)
