import logging
import os
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName, CrlFormula, PreferredValues

if TYPE_CHECKING:
    from fetometry.pacs.setup import NodeSetup
    from fetometry.services.options import Options

Pem = Annotated[Path | None, Option(metavar="PEM", help="For TLS, give all three.")]
_SECONDS_PER_HOUR = 3600
_BYTES_PER_MB = 1e6
_LONGEST_TIMEOUT_S = 24 * _SECONDS_PER_HOUR
_LOOK_FOR_SIGNALS_S = 0.1


def _show_status(spool: Path, as_json: bool) -> None:
    from fetometry.pacs.status import status

    found = status(spool)
    typer.echo(found.as_json() if as_json else found.as_text())
    raise typer.Exit(found.exit_status)


def _give_up(spool: Path, study: str) -> None:
    from fetometry.pacs.status import give_up

    give_up(spool, study)
    typer.echo(f"Gave up on study {study}. To have it reported, send it again.")


def _run(setup: "NodeSetup", chosen: "Options") -> None:
    from fetometry.pacs.logs import log, start_logging
    from fetometry.pacs.node import Node

    os.umask(0o077)
    start_logging()
    running = Node(setup, chosen)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        running.start()
        while True:
            time.sleep(_LOOK_FOR_SIGNALS_S)
    except KeyboardInterrupt:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    finally:
        running.stop()
    log.info("Stopped.")
    logging.shutdown()
    os._exit(0)  # Python would wait for pynetdicom's threads, and they for a silent peer.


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
    no_picture: Annotated[bool, Option("--no-picture", help="Send no picture.")] = False,
    pdf: Annotated[bool, Option("--pdf", help="Send an encapsulated PDF too.")] = False,
    keep_copies: Annotated[
        bool,
        Option("--keep-copies", help="Never take images under new UIDs for a correction."),
    ] = False,
    keep_hours: Annotated[
        float, Option(min=0, help="A reported study is deleted this long after its last image.")
    ] = 24,
    max_spool_mb: Annotated[
        float, Option(min=0, help="Past this, senders get 'out of resources'.")
    ] = 20_000,
    archive_timeout: Annotated[
        float,
        Option(
            min=0.1,
            max=_LONGEST_TIMEOUT_S,
            help="Seconds that the archive may take to answer. A retry gets four times as long.",
        ),
    ] = 30,
    stall_timeout: Annotated[
        float,
        Option(
            min=0.1,
            max=_LONGEST_TIMEOUT_S,
            help="Seconds that a caller may be silent before its request or within an object.",
        ),
    ] = 30,
    idle_timeout: Annotated[
        float, Option(min=0.1, help="Seconds that a caller may be silent between objects.")
    ] = _SECONDS_PER_HOUR,
    tls_cert: Pem = None,
    tls_key: Pem = None,
    tls_ca: Pem = None,
    chart: options.Chart = ChartName.INTERGROWTH,
    crl_formula: options.CrlFormulaName = CrlFormula.ROBINSON,
    bpd_convention: options.BpdCalipers = None,
    preferred: options.Values = PreferredValues.AUTOMATIC,
    engine: options.Engine = None,
    model: options.Model = None,
    mm_per_pixel: options.MmPerPixel = None,
    ignore_header_scale: options.IgnoreHeaderScale = False,
    ruler_mm: options.RulerMm = None,
    ignore_ruler: options.IgnoreRuler = False,
    workers: Annotated[int, Option(min=1, max=512, help="Processes that measure.")] = 2,
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
    status: Annotated[
        bool,
        Option("--status", help="Say what is held and stuck. Exits 1 if stuck, 3 if stopped."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Give --status as JSON.")] = False,
    give_up: Annotated[
        str | None, Option(metavar="STUDY", help="Stop trying a study that --status lists.")
    ] = None,
) -> None:
    """Receive studies over DICOM, and send back an SR and a picture of each."""
    if as_json and not status:
        raise UsageError("--json goes with --status.")
    if give_up is not None:
        if status:
            raise UsageError("Give either --status or --give-up.")
        _give_up(spool, give_up.strip())
        return
    if status:
        _show_status(spool, as_json)
    if send_to is None:
        raise UsageError("Name the archive that gets the reports: --send-to TITLE@HOST:PORT.")

    from fetometry.pacs import peers
    from fetometry.pacs.setup import NodeSetup
    from fetometry.services.options import Options

    callers = tuple(peers.Caller.of(text) for listed in allow or () for text in listed.split(","))
    peers.check_exposure(host, callers)
    setup = NodeSetup(
        spool=spool,
        archive=peers.Archive.of(send_to),
        title=peers.checked_title(title),
        host=host,
        port=port,
        callers=callers,
        tls=peers.Tls.of(tls_cert, tls_key, tls_ca),
        quiet_s=quiet_seconds,
        keep_s=keep_hours * _SECONDS_PER_HOUR,
        cap_bytes=max_spool_mb * _BYTES_PER_MB,
        with_picture=not no_picture,
        with_pdf=pdf,
        keeps_copies=keep_copies,
        archive_timeout_s=archive_timeout,
        stall_s=stall_timeout,
        idle_s=idle_timeout,
    )
    chosen = Options.of(
        engine=engine,
        model=model,
        mm_per_pixel=options.scale_of(mm_per_pixel),
        ignore_header_scale=ignore_header_scale,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        workers=workers,
        timeout_s=timeout,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        prefer=preferred,
    )
    _run(setup, chosen)
