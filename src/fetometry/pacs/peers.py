"""Who may call the node, whom it calls, and how those connections are made."""

import re
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path

from fetometry.model.errors import UsageError

_TITLE = re.compile(r"[ -\[\]-~]{1,16}")
_ARCHIVE = re.compile(r"(?P<title>.+)@\[?(?P<host>[\w.:-]+?)\]?:(?P<port>\d{1,5})")
_PORTS = range(1, 65536)
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


def checked_title(title: str) -> str:
    if not _TITLE.fullmatch(title.strip()):
        raise UsageError(f"{title!r} is no AE title, which has 1 to 16 plain characters.")
    return title.strip()


@dataclass(frozen=True, slots=True)
class Archive:
    title: str
    host: str
    port: int

    @classmethod
    def of(cls, text: str) -> "Archive":
        parts = _ARCHIVE.fullmatch(text.strip())
        if parts is None or int(parts["port"]) not in _PORTS:
            raise UsageError(f"Give the archive as TITLE@HOST:PORT, not as {text!r}.")
        return cls(checked_title(parts["title"]), parts["host"], int(parts["port"]))


@dataclass(frozen=True, slots=True)
class Caller:
    title: str | None
    """None allows any title, even a blank one."""
    network: IPv4Network | IPv6Network | None
    """None allows any address."""

    @classmethod
    def of(cls, text: str) -> "Caller":
        title, _, address = text.strip().partition("@")
        if not address:
            return cls(checked_title(title), None)
        try:
            network = ip_network(address, strict=False)
        except ValueError as error:
            raise UsageError(
                f"Give a caller as TITLE, or as TITLE@ADDRESS in numbers, not as {text!r}."
            ) from error
        return cls(checked_title(title) if title else None, network)

    def is_calling(self, title: str, host: str) -> bool:
        address = ip_address(host.partition("%")[0])  # IPv6 names the interface after a %.
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        has_title = self.title is None or title.strip() == self.title
        has_address = self.network is None or address in self.network
        return has_title and has_address


def check_exposure(host: str, callers: Sequence[Caller]) -> None:
    if host not in _LOOPBACK_HOSTS and not callers:
        raise UsageError(
            f"Other machines may reach {host or 'every address'}. "
            "Name each caller with --allow TITLE@ADDRESS."
        )


@dataclass(frozen=True, slots=True)
class Tls:
    server: ssl.SSLContext
    client: ssl.SSLContext

    @classmethod
    def of(cls, certificate: Path | None, key: Path | None, trusted: Path | None) -> "Tls | None":
        """Both ways, each side proves itself with a certificate that `trusted` vouches for."""
        if not (certificate or key or trusted):
            return None
        if not (certificate and key and trusted):
            raise UsageError("TLS needs all of --tls-cert, --tls-key and --tls-ca.")
        tls = cls(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        try:
            for context in (tls.server, tls.client):
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_cert_chain(certificate, key)
                context.load_verify_locations(trusted)
        except OSError as error:
            raise UsageError(
                f"The TLS files cannot be used. They should be PEM: {error}"
            ) from error
        return tls


def prepare_socket(connection: socket.socket, timeout_s: float) -> None:
    connection.settimeout(timeout_s)
    # Otherwise each object waits 40 ms for an acknowledgement.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
