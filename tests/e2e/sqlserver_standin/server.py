"""The listener: encryption, sign-in, and the faults that a test asks for."""

import copy
import re
import socket
import ssl
import threading
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import tds
from .database import Database
from .session import Session
from .statements import Batch
from .values import SqlError

SA_PASSWORD = "owner-of-the-stand-in"
TLS_HANDSHAKE = b"\x16"


@dataclass
class Fault:
    """After so many rows, a query fails with `error`, or stalls, or else loses its connection."""

    rows: int = 0
    error: SqlError | None = None
    stalls: bool = False


class StandIn:
    """`certificate` is a PEM file with its key. Without one, it offers no encryption."""

    def __init__(self, certificate: Path | None) -> None:
        self.certificate = certificate
        self.databases = {"master": Database(1, "master")}
        self.logins = {"sa": SA_PASSWORD}
        self.refusal: SqlError | None = None  # Of every sign-in.
        self.sign_ins: list[str] = []  # The users whose passwords came.
        self.queries: list[str] = []  # Those that are not from `sa`.
        self.heard = bytearray()
        self.stalled, self.cancelled = threading.Event(), threading.Event()
        self.crashes: list[str] = []
        self.hooks: list[list] = []
        self.lock = threading.RLock()
        self.clients: dict[socket.socket, str] = {}
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        threading.Thread(target=self.listen, daemon=True).start()

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.disconnect()
        assert not self.crashes, self.crashes[0]

    def disconnect(self) -> None:
        """Ends every connection but those of `sa`."""
        for client, login in list(self.clients.items()):
            if login != "sa":
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)

    def before(self, pattern: str, what: Fault | Callable[[], object], skip: int = 0) -> None:
        """Happens once, before a query that matches and is not from `sa`."""
        self.hooks.append([re.compile(pattern), what, skip])

    def back_up(self, name: str) -> Callable[[], None]:
        """Gives what restores the database."""
        saved = copy.deepcopy(vars(self.databases[name]))

        def restore() -> None:
            self.disconnect()
            vars(self.databases[name]).update(saved, fork=saved["fork"] and uuid.uuid4())

        return restore

    def listen(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.clients[client] = ""
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client: socket.socket) -> None:
        channel = tds.Channel(client, self.heard)
        try:
            if session := self.sign_in(channel):
                self.clients[client] = session.login
                while self.answer(channel, session, *channel.receive()):
                    pass
        except (EOFError, OSError):
            pass
        except Exception:  # noqa: BLE001
            self.crashes.append(traceback.format_exc())
        finally:
            del self.clients[client]
            client.close()

    def context(self, newest: ssl.TLSVersion) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate)
        context.set_alpn_protocols(["tds/8.0"])
        context.maximum_version = newest
        return context

    def sign_in(self, channel: tds.Channel) -> Session | None:
        is_strict = channel.socket.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE
        if is_strict:
            channel.start_tls(self.context(ssl.TLSVersion.TLSv1_3), is_strict)
        encryption = tds.wanted_encryption(channel.receive()[1])
        if is_strict or not self.certificate:
            encryption = tds.ENCRYPT_NOT_SUPPORTED
        channel.send(tds.prelogin_reply(encryption))
        if encryption != tds.ENCRYPT_NOT_SUPPORTED:
            channel.start_tls(self.context(ssl.TLSVersion.TLSv1_2), is_strict)
        user, password, name = tds.parse_login(channel.receive()[1])
        if encryption == tds.ENCRYPT_OFF:  # Only the password was to be encrypted.
            channel.tls = None
        self.sign_ins.append(user)

        database = self.databases.get(name.lower() or "master")
        errors = [SqlError(18456, f"Login failed for user '{user}'.")]
        if self.refusal:
            errors = [self.refusal]
        elif self.logins.get(user) == password:
            if database and (user in database.users or database.id == 1):
                channel.send(tds.login_reply(database.name))
                return Session(self, user, database)
            errors.insert(0, SqlError(4060, f'Cannot open database "{name}". The login failed.'))
        channel.send(b"".join(map(tds.error, errors)) + tds.done(tds.ERROR))
        return None

    def run_hooks(self, text: str) -> Fault | None:
        with self.lock:
            self.queries.append(text)
            for hook in self.hooks:
                hook[2] -= bool(hook[0].search(text))
            due = [what for _, what, skip in self.hooks if skip < 0]
            self.hooks = [hook for hook in self.hooks if hook[2] >= 0]
        for what in due:
            if isinstance(what, Fault):
                return what
            what()
        return None

    def answer(self, channel: tds.Channel, session: Session, kind: int, body: bytes) -> bool:
        """False if the connection is to end."""
        if kind == tds.ATTENTION:
            channel.send(tds.done(tds.ATTENDED))
            return True
        reply, status, fault = b"", 0, None
        inner, last = (0xFF, 0xFE) if kind == tds.RPC else (0xFD, 0xFD)
        try:
            text, session.variables = tds.parse_request(kind, body)
            fault = None if session.login == "sa" else self.run_hooks(text)
            with self.lock:
                if session.database.is_busy and "fn_cdc_map_lsn_to_time" in text:
                    session.database.commit([])
                for relation in Batch(session, text).run():
                    relation.rows = relation.rows[: fault.rows if fault else None]
                    reply += tds.result(relation, session.text_size)
                    if not fault:
                        reply += tds.done(tds.MORE | tds.COUNT, len(relation.rows), inner)
            if fault and fault.error:
                raise fault.error
        except SqlError as error:
            reply, status, fault = reply + tds.error(error), tds.ERROR, None
        if fault:
            channel.send(reply, is_whole=False)
            if not fault.stalls:
                return False
            self.stalled.set()
            if channel.receive()[0] == tds.ATTENTION:
                self.cancelled.set()
            reply, status, last = b"", tds.ATTENDED, 0xFD
        channel.send(reply + tds.done(status, kind=last))
        return True
