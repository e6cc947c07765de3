import logging
import os
import signal
import threading
import warnings
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName

Pem = Annotated[Path | None, Option(metavar="PEM", help="For TLS, give all three.")]


def node(
    spool: Annotated[Path, Option(metavar="DIR", help="Where studies wait. It is kept private.")],
    send_to: Annotated[
        str | None, Option(metavar="TITLE@HOST:PORT", help="The archive that gets the reports.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535)] = 11112,
    title: Annotated[str, Option(help="The node's AE title.")] = "FETOMETRY",
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    allow: Annotated[
        list[str] | None,
        Option(metavar="TITLE[@ADDRESS]", help="A caller. Any other --host needs at least one."),
    ] = None,
    quiet_seconds: Annotated[
        float, Option(min=0, help="A study is reported once nothing has come for this long.")
    ] = 60,
    no_picture: Annotated[bool, Option("--no-picture", help="Send the SR alone.")] = False,
    keep_hours: Annotated[
        float, Option(min=0, help="A reported study is deleted this long after its last image.")
    ] = 24,
    max_spool_mb: Annotated[
        float, Option(min=0, help="Past this, senders get 'out of resources'.")
    ] = 20_000,
    tls_cert: Pem = None,
    tls_key: Pem = None,
    tls_ca: Pem = None,
    chart: options.Chart = ChartName.INTERGROWTH,
    model: options.Model = None,
    workers: Annotated[int, Option(min=1, max=512, help="Processes that measure.")] = 2,
    status: Annotated[bool, Option("--status", help="Say what the spool holds.")] = False,
) -> None:
    """Receive studies over DICOM, and send back an SR and a picture of each."""
    from fetometry.pacs import spool as spooling

    if status:
        for name, value in spooling.status(spool).items():
            typer.echo(f"{name + ':':34}{value}")
        return

    from fetometry.batch.job import Job
    from fetometry.batch.pools import LocalPool
    from fetometry.pacs import peers
    from fetometry.pacs.node import Node, Policy, log
    from fetometry.pacs.receiving import listen
    from fetometry.pacs.sending import Sender
    from fetometry.settings import Settings

    if send_to is None:
        raise UsageError("Name the archive that gets the reports: --send-to TITLE@HOST:PORT.")
    title, archive = peers.checked_title(title), peers.Archive.of(send_to)
    callers = [peers.Caller.of(text) for listed in allow or () for text in listed.split(",")]
    peers.check_exposure(host, callers)
    tls = peers.Tls.of(tls_cert, tls_key, tls_ca)
    job = Job(Settings.of(model=model))
    os.umask(0o077)
    warnings.simplefilter("ignore")  # Libraries' warnings can quote a header.
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    store, stop = spooling.Spool(spool, max_spool_mb * 1e6), threading.Event()
    with closing(LocalPool(job, workers)) as pool:
        policy = Policy(quiet_seconds, keep_hours * 3600, chart, not no_picture)
        model_id = pool.model_id
        working = Node(store, pool, Sender(title, archive, tls, store), policy)
        server = listen(title, (host, port), callers, tls, store, working.on_arrival)
        working.start()
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        log.info("%s, with model %s, listens on %s:%d", title, model_id, *server.server_address[:2])
        try:
            while not stop.wait(1):
                pass
        finally:
            working.stop()
            server.ae.shutdown()
