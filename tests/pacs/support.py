"""A node, and the peers that it is tried with. All listen on the loopback address."""

import json
import os
import re
import socket
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pydicom

from tests.support import COMMAND, run, running, wait_until

QUIET_S = 2
"""Longer than a busy machine takes between two images of one transfer."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def log():
    return Path("node.log").read_text()


@contextmanager
def node(archive_port, *options, quiet_s=QUIET_S):
    """Yields its process, with its port. It is killed, not stopped."""
    with Path("node.log").open("a") as file:
        start = file.tell()
        command = *COMMAND, "node", "--spool", "spool", "--port", 0, "--workers", 1
        archive = "--send-to", f"PACS@127.0.0.1:{archive_port}", "--quiet-seconds", quiet_s
        with running(*command, *archive, *options, stdout=file, stderr=file) as process:
            said = wait_until(
                lambda: process.poll() is not None or re.search(r"on \S+:(\d+)", log()[start:])
            )
            assert process.poll() is None, log()
            process.port = int(said[1])
            yield process
    assert "Traceback" not in log()


def status():
    lines = run("node", "--spool", "spool", "--status").stdout.splitlines()
    return dict(map(str.strip, line.split(":")) for line in lines)


def storescu(port, *arguments, program="storescu"):
    command = [program, "-aec", "FETOMETRY", "127.0.0.1", port, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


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
