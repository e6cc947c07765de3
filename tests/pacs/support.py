"""The node as a command, and the real peers that it is tried with. All use the loopback address."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import urllib.request
from contextlib import closing, contextmanager
from pathlib import Path

import pydicom

from fetometry.pacs.status import status
from tests.support import COMMAND, running, wait_until

SPOOL = Path("spool")
QUIET_S = 300
"""Never reached in a test, however busy the machine. `report_now` ends the wait."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def log():
    return Path("node.log").read_text()


@contextmanager
def node(archive_port, *options, quiet_s=QUIET_S, **popen_options):
    """Yields its process, with its port. It is killed, not stopped."""
    with Path("node.log").open("a") as file:
        start = file.tell()
        command = *COMMAND, "node", "--spool", SPOOL, "--port", 0, "--workers", 1
        archive = "--send-to", f"PACS@127.0.0.1:{archive_port}", "--quiet-seconds", quiet_s
        streams = {"stdout": file, "stderr": file}
        with running(*command, *archive, *options, **streams, **popen_options) as process:
            said = wait_until(
                lambda: process.poll() is not None or re.search(r"on \S+:(\d+)", log()[start:])
            )
            assert process.poll() is None, log()
            process.port = int(said[1])
            yield process
    assert "Traceback" not in log()


def in_spool(statement, *values):
    with closing(sqlite3.connect(SPOOL / "spool.sqlite", timeout=60)) as database, database:
        return database.execute(statement, values).fetchall()


def age_studies(seconds):
    in_spool("UPDATE studies SET changed_at = changed_at - ?", seconds)


def count(name):
    (value,) = in_spool(
        {
            "waiting": "SELECT count(*) FROM studies WHERE reported < arrivals",
            "unsent": "SELECT count(*) FROM pending",
            "held": "SELECT count(*) FROM objects",
        }[name]
    )[0]
    return value


def report_now():
    """As if the studies had been quiet for long enough. Returns once they are reported."""
    age_studies(QUIET_S)
    wait_until(lambda: count("waiting") == 0)


def deliver_now():
    report_now()
    wait_until(lambda: count("unsent") == 0)


def stuck():
    """The causes that `--status` lists, by their codes."""
    return {item.code: item.cause for item in status(SPOOL).stuck}


def storescu(port, *arguments, program="storescu"):
    command = [program, "-aec", "FETOMETRY", "127.0.0.1", port, *arguments]
    environment = os.environ | {"TCP_NODELAY": "1"}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, errors="replace", env=environment
    )


@contextmanager
def storescp(port, *options):
    """DCMTK's archive. It keeps every object that it is sent, a repeat too, in `archive`."""
    Path("archive").mkdir(exist_ok=True)
    with running("storescp", "+uf", "-od", "archive", *options, port, stderr=subprocess.DEVNULL):
        wait_until(lambda: is_listening(port))
        yield


def archived(modality="SR"):
    datasets = map(pydicom.dcmread, sorted(Path("archive").iterdir(), key=os.path.getmtime))
    return [dataset for dataset in datasets if dataset.Modality == modality]


def wait_until_sent(objects):
    wait_until(lambda: log().count("the archive has its") >= objects, 60)


@contextmanager
def orthanc(port, node_port):
    """Yields a function that asks its web API."""
    web_port = free_port()
    settings = {
        "StorageDirectory": "orthanc",
        "IndexDirectory": "orthanc",
        "HttpPort": web_port,
        "DicomPort": port,
        "DicomAet": "PACS",
        "DicomModalities": {"node": ["FETOMETRY", "127.0.0.1", node_port]},
    }
    Path("orthanc.json").write_text(json.dumps(settings))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, body=None):
        with direct.open(f"http://127.0.0.1:{web_port}/{path}", body) as reply:
            return reply.read() if path.endswith("file") else json.load(reply)

    with running("Orthanc", "orthanc.json", stderr=subprocess.DEVNULL):
        wait_until(lambda: is_listening(web_port) and is_listening(port))
        yield ask


def tls_files():
    """A certificate that vouches for itself, its key, and itself again as the authority."""
    subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem"
    command = f"openssl req -x509 {key} -out cert.pem {subject}"
    subprocess.run(command.split(), check=True, capture_output=True)
    return Path("cert.pem"), Path("key.pem"), Path("cert.pem")
