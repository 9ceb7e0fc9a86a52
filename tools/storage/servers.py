"""MinIO, Azurite and Hadoop's mini cluster, each with an empty place for tables."""

import base64
import hmac
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from .web import LOOPBACK, Request, send

CACHE = Path(os.environ.get("SILT_DEV_CACHE") or Path(__file__).parents[2] / "build/cache")
START_SECONDS = 90
BUCKET = "tables"
ACCOUNT = "silt"
CLOUD_VARIABLES = ("AWS_", "AZURE_", "WEBHDFS_", "HADOOP_USER_NAME", "SILT_STORAGE_")


@dataclass(frozen=True)
class Storage:
    address: str
    root: str
    options: dict[str, str]  # Under the names of their environment variables.
    put: Callable[[str, bytes], None]  # Puts a file under the root, without silt.

    def through(self, address: str) -> "Storage":
        """The same place, behind a proxy."""
        options = {key: text.replace(self.address, address) for key, text in self.options.items()}
        root = self.root.replace(self.address, address)
        return replace(self, address=address, root=root, options=options)


def isolated_environment() -> dict[str, str]:
    """This environment without what could lead a client to a real account or a proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(CLOUD_VARIABLES) and not name.lower().endswith("_proxy")
    }
    return kept | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def installed(path: str) -> Path:
    if not (CACHE / path).exists():
        raise FileNotFoundError(f"{CACHE / path} is missing; ./dev test-services installs it")
    return CACHE.absolute() / path


def expect(status: int, address: str, request: Request) -> dict[str, str]:
    reply = send(address, request)
    if reply.status != status:
        raise ConnectionError(f"{request.target} gave {reply.status}: {reply.body!r}")
    return reply.headers


@contextmanager
def running(
    command: list[str | Path],
    variables: dict[str, str],
    folder: Path,
    prepare: Callable[[], object],
) -> Iterator[None]:
    """Runs a server, once `prepare` has stopped failing."""
    log = folder / "server.log"
    environment = isolated_environment() | variables
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                prepare()
                break
            time.sleep(0.2)
        else:
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def minio(folder: Path) -> Iterator[Storage]:
    from pyarrow.fs import S3FileSystem

    address, secret = f"{LOOPBACK}:{free_port()}", secrets.token_hex(16)
    client = S3FileSystem(
        access_key=ACCOUNT,
        secret_key=secret,
        region="us-east-1",
        endpoint_override=f"http://{address}",
        allow_bucket_creation=True,
        allow_delayed_open=True,
    )

    def prepare() -> None:
        expect(200, address, Request("GET", "/minio/health/cluster"))
        client.create_dir(BUCKET)

    def put(name: str, data: bytes) -> None:
        with client.open_output_stream(f"{BUCKET}/{name}", compression=None) as file:
            file.write(data)

    options = {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": ACCOUNT,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }
    variables = {
        "MINIO_ROOT_USER": ACCOUNT,
        "MINIO_ROOT_PASSWORD": secret,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "HOME": str(folder),
    }
    program = installed("minio/bin/minio")
    with running([program, "server", "--address", address, "data"], variables, folder, prepare):
        yield Storage(address, f"s3://{BUCKET}", options, put)


def account_signature(key: str) -> str:
    """An Azure shared access signature that allows everything."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "se": "2100-01-01T00:00:00Z"}
    version = "2019-12-12"
    text = "{}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{}\n".format(ACCOUNT, version, **fields)
    digest = hmac.digest(base64.b64decode(key), text.encode(), "sha256")
    return urlencode(fields | {"sv": version, "sig": base64.b64encode(digest).decode()})


@contextmanager
def azurite(folder: Path) -> Iterator[Storage]:
    port, key = free_port(), base64.b64encode(secrets.token_bytes(64)).decode()
    address, signature = f"{LOOPBACK}:{port}", account_signature(key)

    def prepare() -> None:
        expect(201, address, Request("PUT", f"/{ACCOUNT}/{BUCKET}?restype=container&{signature}"))

    def put(name: str, data: bytes) -> None:
        target = f"/{ACCOUNT}/{BUCKET}/{quote(name)}?{signature}"
        expect(201, address, Request("PUT", target, {"x-ms-blob-type": "BlockBlob"}, data))

    options = {
        "AZURE_STORAGE_ENDPOINT": f"http://{address}/{ACCOUNT}",
        "AZURE_STORAGE_ACCOUNT_NAME": ACCOUNT,
        "AZURE_STORAGE_ACCOUNT_KEY": key,
        "AZURE_ALLOW_HTTP": "true",
    }
    flags = f"--blobHost {LOOPBACK} --blobPort {port} --silent --inMemoryPersistence"
    flags += " --disableTelemetry --skipApiVersionCheck"
    program = installed("azurite/node_modules/.bin/azurite-blob")
    variables = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{key}"}
    with running([program, *flags.split()], variables, folder, prepare):
        yield Storage(address, f"az://{BUCKET}", options, put)


@contextmanager
def hadoop(folder: Path) -> Iterator[Storage]:
    port = free_port()
    address = f"{LOOPBACK}:{port}"

    def put(name: str, data: bytes) -> None:
        target = f"/webhdfs/v1/{BUCKET}/{quote(name)}?op=CREATE&overwrite=true&user.name={ACCOUNT}"
        node = urlsplit(expect(307, address, Request("PUT", target))["location"])
        expect(201, node.netloc, Request("PUT", f"{node.path}?{node.query}", body=data))

    flags = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"]
    program = Path(__file__).with_name("MiniCluster.java")
    command: list[str | Path] = ["java", *flags, installed("hadoop") / "*", program]
    options = {"HADOOP_USER_NAME": ACCOUNT}
    with running([*command, "data", str(port)], options, folder, lambda: put("ready", b"")):
        yield Storage(address, f"webhdfs://{address}/{BUCKET}", options, put)
