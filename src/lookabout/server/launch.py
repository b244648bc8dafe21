"""Listening, with or without TLS, in one process or several."""

import ipaddress
import os
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil
import uvicorn
from uvicorn.supervisors import Multiprocess

from lookabout.errors import LookaboutError
from lookabout.server.app import create_app
from lookabout.server.certificate import certificate_for
from lookabout.server.metrics import SHARED_FOLDER_VARIABLE
from lookabout.server.settings import Settings


@dataclass(frozen=True)
class Listening:
    host: str
    port: int
    workers: int
    keys_folder: Path  # for a generated certificate
    certificate: Path | None = None
    key: Path | None = None
    plain: bool = False  # HTTP even beyond loopback, for use behind a proxy
    url: str | None = None  # what visitors open, if a proxy or a container changes the address


def serve(settings: Settings, how: Listening, announce: Callable[[str, bool], None]) -> None:
    """Run until interrupted. `announce` is given the link, and whether other machines reach it."""
    # Uvicorn raises its signal again once it has stopped, and SIGTERM would then kill the process
    # before any temporary folder is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        _bound(how.host, how.port) as listener,
        TemporaryDirectory(prefix="lookabout-", ignore_cleanup_errors=True) as scratch,
    ):
        address, port = listener.getsockname()[:2]
        is_shared = not ipaddress.ip_address(address).is_loopback
        hosts = _own_addresses() if ipaddress.ip_address(address).is_unspecified else [how.host]
        names = (
            *settings.host_names,
            *hosts,
            socket.gethostname(),
            f"{socket.gethostname()}.local",
            *filter(None, [urlsplit(how.url or "").hostname]),
        )
        certificate = how.certificate
        try:
            if is_shared and not (certificate or how.plain):
                certificate = certificate_for([*names, "localhost"], how.keys_folder)
            if certificate:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, how.key)
        except OSError as error:
            raise LookaboutError(f"cannot use the certificate or its key: {error}") from error
        config = uvicorn.Config(
            partial(create_app, replace(settings, host_names=names, scratch=scratch)),
            factory=True,
            workers=how.workers,
            ssl_certfile=certificate,
            ssl_keyfile=how.key,
            log_level="warning",
            access_log=False,  # A thumbnail's address tells where a visitor is.
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=5,
            # A worker is silent while it imports, and would be killed and started again for ever.
            timeout_worker_healthcheck=120,
        )
        shown = f"[{names[0]}]" if ":" in names[0] else names[0]
        with suppress(KeyboardInterrupt):
            announce(f"{'https' if certificate else 'http'}://{shown}:{port}/", is_shared)
            if how.workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                os.environ[SHARED_FOLDER_VARIABLE] = scratch
                os.environ["TMPDIR"] = scratch  # A worker ends by a signal, and removes nothing.
                Multiprocess(config, sockets=[listener]).run()


def _bound(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        # A name that cannot be looked up has a negative number, for which the system has no words.
        cause = os.strerror(number) if (number := error.errno or 0) > 0 else "no such host"
        raise LookaboutError(
            f"cannot listen on {host}, port {port}: {cause}; choose another --host or --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _own_addresses() -> list[str]:
    """IPv4, with the likeliest for a phone on the same network first."""
    stats = psutil.net_if_stats()
    found = [
        address.address
        for interface, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if address.family == socket.AF_INET and interface in stats and stats[interface].isup
    ]
    # Containers' bridges are usually in 172.16.0.0/12.
    return sorted(
        found, key=lambda address: (address.startswith("127."), address.startswith("172."))
    )
