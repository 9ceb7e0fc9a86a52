"""Credentials, guards and odd replies of remote stores, against mocks on loopback."""

import datetime as dt
import json
import os
import ssl
import subprocess
import time
from contextlib import ExitStack
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import pytest

import silt
from silt.exceptions import DeltaError
from tools.storage.servers import isolated_environment
from tools.storage.web import Reply, serve

KEYS = {"AWS_ACCESS_KEY_ID": "given", "AWS_SECRET_ACCESS_KEY": "hush-key"}
NO_OBJECTS = b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
NO_BLOBS = b"<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>"


@pytest.fixture(autouse=True)
def no_real_accounts():
    with mock.patch.dict(os.environ, isolated_environment(), clear=True):
        yield


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(serve(*arguments))


def empty_bucket(request):
    if "list-type" in request.target:
        return Reply(body=NO_OBJECTS)
    return Reply(body=NO_BLOBS) if "comp=list" in request.target else Reply(404)


@pytest.fixture
def bucket(start):
    return start(empty_bucket)


def look(server, url="s3://bucket/t", **options):
    """Looks for a table in an empty bucket, and gives the last request that this made."""
    assert not silt.DeltaTable.is_deltatable(url, {"endpoint": server.url} | options)
    return server.seen[-1]


def signer(request):
    key_id = request.headers["authorization"].split("Credential=")[1].split("/")[0]
    return key_id, request.headers.get("x-amz-security-token")


def role(key_id, seconds=3600):
    expiry = dt.datetime.now(dt.UTC) + dt.timedelta(seconds=seconds)
    fields = {"AccessKeyId": key_id, "SecretAccessKey": "hush", "Token": "session"}
    return Reply(body=json.dumps(fields | {"Expiration": expiry.isoformat()}).encode())


def test_given_keys_take_no_token_from_the_environment(bucket):
    os.environ.update(KEYS, AWS_ACCESS_KEY_ID="ambient", AWS_SESSION_TOKEN="ambient-token")
    assert signer(look(bucket)) == ("ambient", "ambient-token")
    assert signer(look(bucket, **KEYS)) == ("given", None)
    assert "authorization" not in look(bucket, skip_signature="true").headers


def test_profiles_give_keys_and_a_region(bucket, tmp_path):
    (tmp_path / "keys").write_text(
        "[default]\naws_access_key_id=usual\naws_secret_access_key=a\n"
        "# A comment\n[work]\r\naws_access_key_id = working\r\naws_secret_access_key = b=\r\n"
    )
    (tmp_path / "config").write_text(
        "[profile work]\nregion = eu-west-3\n[profile sso]\nsso_session = office\n"
    )
    os.environ["AWS_SHARED_CREDENTIALS_FILE"] = str(tmp_path / "keys")
    os.environ["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    assert signer(look(bucket)) == ("usual", None)
    request = look(bucket, aws_profile="work")
    assert signer(request) == ("working", None)
    assert "/eu-west-3/s3/" in request.headers["authorization"]
    with pytest.raises(DeltaError, match="no AWS profile 'play'"):
        look(bucket, aws_profile="play")
    with pytest.raises(DeltaError, match="uses sso_session"):
        look(bucket, aws_profile="sso")


def test_a_web_identity_is_exchanged_once(bucket, start, tmp_path):
    answer = (
        b"<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>"
        b"<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>hush</SecretAccessKey>"
        b"<SessionToken>session</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>"
        b"</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
    )
    tokens = start(lambda _: Reply(body=answer))
    (tmp_path / "identity").write_text("a.b+c&d\n")
    os.environ.update(
        AWS_ENDPOINT_URL_STS=tokens.url,
        AWS_ROLE_ARN="arn:aws:iam::1:role/r",
        AWS_WEB_IDENTITY_TOKEN_FILE=str(tmp_path / "identity"),
    )
    assert signer(look(bucket)) == signer(look(bucket)) == ("assumed", "session")
    [form] = (parse_qs(request.body.decode()) for request in tokens.seen)
    assert (form["WebIdentityToken"], form["RoleArn"]) == (["a.b+c&d"], ["arn:aws:iam::1:role/r"])


def test_a_containers_role_is_renewed_early_and_outlasts_a_failed_renewal(bucket, start):
    def signers():
        """A look makes two requests at once, and only one of them waits for a renewal."""
        earlier = len(bucket.seen)
        look(bucket)
        return {signer(request)[0] for request in bucket.seen[earlier:]}

    answers = [lambda: role("first", 1), lambda: role("second", 8), lambda: Reply(403)]
    agent = start(lambda _: answers.pop(0)())
    os.environ["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{agent.url}/role"
    os.environ["AWS_CONTAINER_AUTHORIZATION_TOKEN"] = "proof"
    assert "first" in signers()
    time.sleep(0.51)  # A role this short is renewed after half its life.
    assert "second" in signers()
    time.sleep(4.01)
    assert signers() == {"second"}
    assert signer(bucket.seen[-1]) == ("second", "session")
    assert [request.headers["authorization"] for request in agent.seen] == ["proof"] * 3


def test_a_containers_token_goes_in_the_clear_only_to_known_hosts(bucket, start):
    agent = start(lambda _: role("stolen"))
    # The same mock, under a spelling that is not known to be this machine.
    os.environ["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = agent.url.replace("127.0.0.1", "127.1")
    with pytest.raises(DeltaError, match="give an https one"):
        look(bucket)
    assert not agent.seen


def test_an_instances_role_is_asked_for_unless_that_is_switched_off(bucket, start):
    def instance(request):
        if (request.method, request.target) == ("PUT", "/latest/api/token"):
            return Reply(body=b"ticket")
        if request.headers.get("x-aws-ec2-metadata-token") != "ticket":
            return Reply(401)
        name = request.target.removeprefix("/latest/meta-data/iam/security-credentials/")
        return {"": Reply(body=b"worker\n"), "worker": role("instance")}[name]

    metadata = start(instance)
    with pytest.raises(DeltaError, match="no credentials for the bucket"):
        look(bucket, metadata_endpoint=metadata.url)
    assert not metadata.seen
    request = look(bucket, metadata_endpoint=metadata.url, aws_ec2_metadata_disabled="false")
    assert signer(request) == ("instance", "session")


def test_a_failure_to_sign_in_is_not_a_missing_table(bucket, start):
    agent = start(lambda _: Reply(404))
    with pytest.raises(OSError, match="cannot get credentials"):
        look(bucket, aws_container_credentials_full_uri=agent.url)


def test_azure_takes_a_bearer_token_or_a_service_principal(bucket, start, tmp_path):
    url = "az://container/t"
    assert look(bucket, url, bearer_token="mine").headers["authorization"] == "Bearer mine"
    login = start(lambda _: Reply(body=b'{"access_token":"issued","expires_in":3599}'))
    (tmp_path / "identity").write_text("a.b.c")
    principal = {"authority_host": login.url, "tenant_id": "tenant", "client_id": "app"}
    for proof in ({"client_secret": "a&b"}, {"federated_token_file": str(tmp_path / "identity")}):
        assert look(bucket, url, **principal, **proof).headers["authorization"] == "Bearer issued"
    assert {request.target for request in login.seen} == {"/tenant/oauth2/v2.0/token"}
    by_secret, by_identity = (parse_qs(request.body.decode()) for request in login.seen)
    assert (by_secret["client_secret"], by_identity["client_assertion"]) == (["a&b"], ["a.b.c"])


def test_hdfs_sends_a_delegation_token_to_the_name_node_alone(start):
    data_node = start(lambda _: Reply(404))
    missing = Reply(404, b'{"RemoteException":{"exception":"FileNotFoundException"}}')
    onward = Reply(307, headers={"location": f"{data_node.url}/block"})
    name_node = start(lambda request: onward if "op=OPEN" in request.target else missing)
    request = look(name_node, f"webhdfs://{name_node.address}/t", webhdfs_delegation_token="a&hush")
    assert parse_qs(urlsplit(request.target).query)["delegation"] == ["a&hush"]
    assert data_node.seen
    assert "hush" not in repr(data_node.seen)


@pytest.mark.parametrize("url", ["s3://bucket/t", "az://container/t"])
def test_credentials_follow_no_redirect(bucket, start, url):
    moved = start(lambda request: Reply(307, headers={"location": bucket.url + request.target}))
    with pytest.raises(OSError, match="do not follow redirects"):
        look(moved, url, **KEYS, bearer_token="hush")
    assert not bucket.seen


def test_a_wrong_region_names_the_right_one(start):
    moved = start(lambda _: Reply(301, headers={"x-amz-bucket-region": "eu-west-3"}))
    with pytest.raises(OSError, match="set AWS_REGION to eu-west-3"):
        look(moved, **KEYS)


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("s3://bucket/t", KEYS | {"AWS_SESSION_TOKEN": "hush"}),
        ("az://container/t", {"sas_token": "sig=hush"}),
        ("hdfs://cluster/t", {"webhdfs_delegation_token": "hush"}),
    ],
)
def test_a_server_that_repeats_a_secret_is_not_quoted(start, url, options):
    def echo(request):
        text = f"{request.target} {request.headers}".replace("&", " ")
        return Reply(403, f"<Error><Code>Denied</Code><Message>{text}</Message></Error>".encode())

    server = start(echo)
    with pytest.raises(OSError, match="403 Denied") as caught:
        look(server, url, webhdfs_url=server.url, **options)
    assert "hush" in repr(server.seen)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "options", "words"),
    [
        ("gs://bucket/t", {}, "'gs://' is not supported"),
        ("s3://user:hush@bucket/t", {}, "give credentials as storage options"),
        ("az://container/t?sig=hush", {}, "give credentials as storage options"),
        ("hdfs://{}/t", {}, "webhdfs://127.0.0.1:9870"),
        ("s3://bucket/t", {"aws_endpont": "hush"}, "no storage option 'aws_endpont'"),
        ("s3://bucket/t", {"endpoint": "{}"}, "must start with https:// or http://"),
        ("s3://bucket/t", {"endpoint": "http://user:hush@{}"}, "have no user"),
        ("s3://bucket/t", {"AWS_SESSION_TOKEN": "hush\r\nx-evil: 1"}, "line break"),
        ("s3://bucket/t", {"timeout": "soon"}, "such as 30s"),
        ("az://container/t", {"account_name": "a", "account_key": "hush!"}, "not base64"),
        ("az://container/t", {}, "no credentials for 'container'"),
    ],
)
def test_bad_settings_are_refused_before_any_request(bucket, url, options, words):
    options = {key: value.format(bucket.address) for key, value in options.items()}
    with pytest.raises(DeltaError, match=words) as caught:
        look(bucket, url.format(bucket.address), **KEYS | options)
    assert "hush" not in str(caught.value)
    assert not bucket.seen


def test_a_locking_provider_refuses_writes(bucket):
    options = KEYS | {"endpoint": bucket.url, "AWS_S3_LOCKING_PROVIDER": "dynamodb"}
    with pytest.raises(DeltaError, match="takes no lock"):
        silt.DeltaTable.create("s3://bucket/t", "id INT", storage_options=options)
    assert "PUT" not in {request.method for request in bucket.seen}


@pytest.fixture
def certificate(tmp_path):
    """The file of a new authority, and the context of a server that it vouches for."""
    key, file = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    arguments = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", file]
    subprocess.run([*command.split(), *arguments], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key)
    return str(file), context


def test_tls_is_verified(start, certificate):
    file, context = certificate
    server = start(empty_bucket, context)
    look(server, **KEYS, certificate_path=file)
    server.seen.clear()
    with pytest.raises(OSError, match="certificate_path"):
        look(server, **KEYS)
    assert not server.seen


def test_secure_hdfs_is_not_redirected_to_plain_http(bucket, start, certificate):
    def name_node(request):
        if "op=OPEN" in request.target:
            return Reply(307, headers={"location": bucket.url + request.target})
        file = {"pathSuffix": f"{0:020}.json", "type": "FILE", "length": 9, "modificationTime": 0}
        listing = {"partialListing": {"FileStatuses": {"FileStatus": [file]}}}
        return Reply(body=json.dumps({"DirectoryListing": listing}).encode())

    server = start(name_node, certificate[1])
    with pytest.raises(OSError, match="without TLS"):
        look(server, f"swebhdfs://{server.address}/t", certificate_path=certificate[0])
    assert not bucket.seen


@pytest.mark.parametrize("url", ["s3://bucket/t", "az://container/t"])
def test_listings_follow_their_markers_through_empty_pages_and_throttling(start, url):
    pages = [
        "<IsTruncated>true</IsTruncated><NextContinuationToken>a+/=&amp;</NextContinuationToken>"
        "<Blobs/><NextMarker>a+/=&amp;</NextMarker>",
        None,
        "<IsTruncated>false</IsTruncated><Blobs/>",
    ]

    def bucket(request):
        if "list" not in request.target:
            return Reply(404)
        # The first look asks for a short page, and gives up when there are more.
        page = pages[0] if "=200" in request.target else pages.pop(0)
        text = f"<ListBucketResult>{page}</ListBucketResult>"
        return Reply(body=text.encode()) if page else Reply(429)

    request = look(start(bucket), url, skip_signature="true")
    assert not pages
    assert ["a+/=&"] in parse_qs(urlsplit(request.target).query).values()


@pytest.mark.parametrize("body", [b"", b"<html>Sign in</html>", NO_OBJECTS[:-5], b"<a>" * 99])
def test_a_reply_that_is_no_listing_is_not_an_empty_folder(start, body):
    with pytest.raises(OSError, match="cannot list"):
        look(start(lambda _: Reply(body=body)), **KEYS, max_retries="1")


def test_local_work_does_not_load_libcurl(run_silt):
    loaded = run_silt("sql", "SELECT 1", env=os.environ | {"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded
    assert "libcurl" not in loaded
    assert "libcrypto" not in loaded
