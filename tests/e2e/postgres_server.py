"""A real PostgreSQL on loopback: that of .deps/servers, or the one in the folder $WEIR_POSTGRES."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("WEIR_POSTGRES") or ROOT / ".deps/servers/bin").resolve()
PASSWORD = "correct-horse-battery"
SETTINGS = {
    "wal_level": "logical",
    "max_replication_slots": "100",
    "max_wal_senders": "20",
    "fsync": "off",
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    """Its superuser is `postgres`, with PASSWORD. It runs as `nobody` where the tests are root."""

    def __init__(self, folder: Path, settings: dict[str, str]) -> None:
        self.folder = folder
        self.port = free_port()
        self.settings = SETTINGS | settings
        self.process: subprocess.Popen[bytes] | None = None
        self.user: dict[str, Any] = {}
        self.wrapper: list[str] = []
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            if subprocess.run(["test", "-x", BIN / "initdb"], check=False, **self.user).returncode:
                # The checkout is closed to others, so root only takes another's number.
                self.user, self.wrapper = {}, ["unshare", f"--map-user={nobody.pw_uid}"]
            else:
                os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        initdb = [
            str(BIN / "initdb"),
            "data",
            "--username=postgres",
            "--pwfile=password",
            "--no-sync",
        ]
        initdb += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [*self.wrapper, *initdb], cwd=folder, check=True, stdout=subprocess.DEVNULL, **self.user
        )

    def start(self) -> None:
        options = [f"--{key}={value}" for key, value in self.settings.items()]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.wrapper, BIN / "postgres", "-D", "data", "-p", str(self.port), *options],
                cwd=self.folder,
                stderr=log,
                **self.user,
            )
        ready = [str(BIN / "pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        while subprocess.run(ready, check=False).returncode != 0:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.05)

    def stop(self, crash: bool = True) -> None:
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait()
            self.process = None

    def restart(self, crash: bool = False) -> None:
        self.stop(crash)
        self.start()

    def psql(self, database: str = "postgres") -> list[str]:
        """The command for a session as the superuser."""
        address = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{database}"
        return [str(BIN / "psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", address]

    def run(self, statements: str, database: str = "postgres") -> str:
        """Each statement commits by itself, unless it is between BEGIN and COMMIT."""
        done = subprocess.run(
            self.psql(database),
            input=statements,
            encoding="utf-8",
            capture_output=True,
            check=False,
            env=os.environ | {"PGCLIENTENCODING": "UTF8"},
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def rows(self, query: str, database: str = "postgres") -> list[dict[str, Any]]:
        text = self.run(f"SELECT json_agg(q) FROM ({query}) q", database)
        rows: list[dict[str, Any]] = json.loads(text) if text else []
        return rows

    @contextmanager
    def session(self, database: str = "postgres") -> Iterator[Callable[[str], None]]:
        """Gives a function that runs statements in one session, whose transaction may stay open."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(self.psql(database), text=True, **pipes) as psql:  # type: ignore[call-overload]

            def run(statements: str) -> None:
                psql.stdin.write(f"{statements};\n\\echo done\n")
                psql.stdin.flush()
                assert "done\n" in iter(psql.stdout.readline, ""), statements

            yield run

    def version(self) -> int:
        return int(self.run("SHOW server_version_num")) // 10000

    def wait_for(self, condition: str, database: str = "postgres") -> None:
        deadline = time.monotonic() + 60
        while self.run(f"SELECT {condition}", database) != "t":
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)

    def put(self, name: str, content: bytes) -> None:
        """Writes a file in the data folder that only the server may read."""
        path = self.folder / "data" / name
        path.write_bytes(content)
        path.chmod(0o600)
        os.chown(path, path.parent.stat().st_uid, path.parent.stat().st_gid)


@contextmanager
def running(**settings: str) -> Iterator[Server]:
    # Not pytest's folder, which only its owner may enter.
    folder = Path(tempfile.mkdtemp(prefix="weir-postgres-"))
    try:
        server = Server(folder, settings)
        try:
            server.start()
            yield server
        finally:
            server.stop()
    finally:
        shutil.rmtree(folder)
