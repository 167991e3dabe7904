"""Messages to and from weir. src/python/process.h has the format.

Either side may make a call while it serves one, and then serves calls until its answer comes.
"""

import json
import socket
import struct
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

Message = dict[str, Any]
Handler = Callable[[Message], Any]


class Rejected(Exception):
    """weir answered a call with an error."""

    def __init__(self, error: Message) -> None:
        super().__init__(error["cause"])
        self.error = error


class Link:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._serving = 0

    def serve(
        self,
        descriptor: int,
        handlers: Mapping[str, Handler],
        describe: Callable[[BaseException], Message],
    ) -> None:
        """Until weir hangs up."""
        self._socket = socket.socket(fileno=descriptor)
        self._reader = self._socket.makefile("rb")
        self._handlers = handlers
        self._describe = describe
        with suppress(EOFError, ConnectionError):
            while True:
                self._answer(self._receive())

    def call(self, name: str, **arguments: Any) -> Any:
        with self._lock:
            if not self._serving:
                raise RuntimeError("a thread cannot use `spark` after the code that started it")
            self._send(_encode({"call": name, **arguments}))
            while "call" in (message := self._receive()):
                self._answer(message)
        if "error" in message:
            raise Rejected(message["error"])
        return message["result"]

    def _answer(self, request: Message) -> None:
        self._serving += 1
        try:
            answer = _encode({"result": self._handlers[request["call"]](request)})
        except BaseException as error:  # noqa: BLE001  Even sys.exit() is only a failure.
            answer = _encode({"error": self._describe(error)}, errors="replace")
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        with self._lock:
            self._serving -= 1
            self._send(answer)

    def _send(self, parts: list[bytes]) -> None:
        sizes = struct.pack(f"<{len(parts) + 1}Q", len(parts), *map(len, parts))
        self._socket.sendall(b"".join([sizes, *parts]))

    def _receive(self) -> Message:
        (count,) = struct.unpack("<Q", self._read(8))
        body, *blobs = map(self._read, struct.unpack(f"<{count}Q", self._read(8 * count)))

        def attach(value: Message) -> Any:
            return blobs[value["$blob"]] if "$blob" in value else value

        message: Message = json.loads(body, object_hook=attach if blobs else None)
        return message

    def _read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise EOFError
        return data


def _encode(message: Message, errors: str = "strict") -> list[bytes]:
    parts = [b""]

    def detach(value: object) -> Message:
        if not isinstance(value, bytes):
            raise TypeError(f"a pipeline's definition cannot hold a {type(value).__name__}")
        parts.append(value)
        return {"$blob": len(parts) - 2}

    text = json.dumps(message, default=detach, ensure_ascii=False, allow_nan=False)
    parts[0] = text.encode(errors=errors)
    return parts


link = Link()
