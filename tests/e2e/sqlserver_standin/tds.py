"""The bytes of TDS 7.4 and 8.0, as [MS-TDS] gives them."""

import io
import socket
import ssl
import struct
from contextlib import suppress

from .catalog import Relation
from .values import (
    BIGINT,
    BYTES,
    DIGITS,
    EXACT,
    FLOATS,
    INTEGERS,
    SqlError,
    Type,
    from_utf16,
    unknown,
    utf16,
)  # fmt: skip

BATCH, RPC, REPLY, ATTENTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 16, 18
ENCRYPT_OFF, ENCRYPT_ON, ENCRYPT_NOT_SUPPORTED = 0, 1, 2
MORE, ERROR, COUNT, ATTENDED = 1, 2, 16, 32
PACKET = 4096
COLLATION = bytes.fromhex("0904d00034")
EXECUTESQL = b"\xff\xff\x0a\x00"


class Channel:
    """Messages over a socket, and over TLS once that is started. `heard` is what a tap would get."""

    def __init__(self, connection: socket.socket, heard: bytearray) -> None:
        self.socket, self.heard = connection, heard
        self.tls: ssl.SSLObject | None = None
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()

    def raw_read(self, most: int) -> bytes:
        if not (data := self.socket.recv(most)):
            raise EOFError
        self.heard += data
        return data

    def raw_write(self, data: bytes) -> None:
        self.heard += data
        self.socket.sendall(data)

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                piece = (self.tls.read if self.tls else self.raw_read)(size - len(data))
            except ssl.SSLWantReadError:
                self.incoming.write(self.raw_read(65536))
                continue
            if not piece:
                raise EOFError
            data += piece
        return data

    def receive(self) -> tuple[int, bytes]:
        body, is_last = b"", False
        while not is_last:
            kind, status, size = struct.unpack(">BBH4x", self.read(8))
            body, is_last = body + self.read(size - 8), bool(status & 1)
        return kind, body

    def send(self, body: bytes, kind: int = REPLY, is_whole: bool = True) -> None:
        data = bytearray()
        for start in range(0, len(body), PACKET - 8):
            piece = body[start : start + PACKET - 8]
            is_last = is_whole and start + len(piece) == len(body)
            data += struct.pack(">BBHH2x", kind, is_last, len(piece) + 8, 51) + piece
        if self.tls:
            self.tls.write(data)
        self.raw_write(self.outgoing.read() if self.tls else data)

    def start_tls(self, context: ssl.SSLContext, is_strict: bool) -> None:
        """Before TDS 8, the handshake goes inside PRELOGIN messages."""
        tls, is_done = context.wrap_bio(self.incoming, self.outgoing, server_side=True), False
        while not is_done:
            self.incoming.write(self.raw_read(65536) if is_strict else self.receive()[1])
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                is_done = True
            if is_strict:
                self.raw_write(self.outgoing.read())
            else:
                self.send(self.outgoing.read(), PRELOGIN)
        self.tls = tls


def wanted_encryption(prelogin: bytes) -> int:
    options = struct.iter_unpack(">BHH", prelogin[: prelogin.index(0xFF) // 5 * 5])
    return next(prelogin[start] for kind, start, _ in options if kind == 1)


def prelogin_reply(encryption: int) -> bytes:
    options = struct.pack(">BHHBHHBHHB", 0, 16, 6, 1, 22, 1, 4, 23, 1, 0xFF)
    return options + bytes([15, 0, 17, 68, 0, 0, encryption, 0])


def parse_login(body: bytes) -> tuple[str, str, str]:
    """The user, the password and the database."""

    def field(place: int) -> bytes:
        start, length = struct.unpack_from("<HH", body, place)
        return body[start : start + 2 * length]

    password = bytes(((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4) & 0xFF for byte in field(44))
    return from_utf16(field(40)), from_utf16(password), from_utf16(field(68))


def token(kind: int, body: bytes) -> bytes:
    return struct.pack("<BH", kind, len(body)) + body


def short_text(text: str) -> bytes:
    return bytes([len(utf16(text)) // 2]) + utf16(text)


def done(status: int = 0, rows: int = 0, kind: int = 0xFD) -> bytes:
    return struct.pack("<BHHQ", kind, status, 0xC1, rows)


def error(failure: SqlError) -> bytes:
    text = utf16(failure.text)
    head = struct.pack("<iBBH", failure.number, 1, 16, len(text) // 2)
    return token(0xAA, head + text + short_text("standin") + short_text("") + bytes(4))


def login_reply(database: str) -> bytes:
    return (
        token(0xE3, b"\x01" + short_text(database) + short_text("master"))
        + token(0xE3, b"\x07\x05" + COLLATION + b"\x00")
        + token(0xAD, b"\x01\x74\0\0\x04" + short_text("Microsoft SQL Server") + b"\x0f\0\x11\x44")
        + token(0xE3, b"\x04" + short_text(str(PACKET)) + short_text(str(PACKET)))
        + done()
    )


def parse_request(kind: int, body: bytes) -> tuple[str, dict[str, tuple[Type, object]]]:
    """The text and the variables of a batch, or of a call of sp_executesql."""
    body = body[int.from_bytes(body[:4], "little") :]
    if kind == BATCH:
        return from_utf16(body), {}
    if kind != RPC or not body.startswith(EXECUTESQL):
        raise unknown(f"the request {kind} {body[:4].hex()}")
    stream, values = io.BytesIO(body[6:]), []
    while stream.tell() < len(body) - 6:
        values.append(read_parameter(stream))
    return values[0][1], {f"@p{number}": each for number, each in enumerate(values[2:], 1)}


def read_parameter(stream: io.BytesIO) -> tuple[Type, object]:
    def number(size: int) -> int:
        return int.from_bytes(stream.read(size), "little", signed=size > 1)

    stream.read(2 * number(1) + 1)
    kind = number(1)
    if kind == 0x26:
        return BIGINT, number(stream.read(2)[1])
    if kind not in (0xE7, 0x63, 0xA5, 0x22):
        raise unknown(f"a parameter of type {kind:#x}")
    width, is_text = 2 if kind in (0xE7, 0xA5) else 4, kind in (0xE7, 0x63)
    is_chunked = number(width) == -1 and width == 2
    stream.read(len(COLLATION) if is_text else 0)
    if is_chunked:
        stream.read(8)
        data = b"".join(iter(lambda: stream.read(number(4)), b""))
    else:
        data = stream.read(number(width))
    return (Type("nvarchar", -1), from_utf16(data)) if is_text else (Type("varbinary", -1), data)


def column_info(of: Type) -> bytes:
    if of.name in INTEGERS:
        return bytes([0x68 if of.name == "bit" else 0x26, INTEGERS[of.name]])
    if of.name in FLOATS:
        return bytes([0x6D, 4 if of.name == "real" else 8])
    if of.name in ("decimal", "numeric"):
        return bytes([0x6A, 17, of.size, of.scale])
    if of.name in ("binary", "varbinary", "timestamp"):
        return struct.pack("<Bh", 0xA5 if of.name == "varbinary" else 0xAD, of.size)
    if of.name in ("nchar", "nvarchar"):
        return struct.pack("<Bh", 0xE7, max(2 * of.size, -1)) + COLLATION
    raise unknown(f"how to send {of.name}, whose text would be up to the driver")


def cell(value, of: Type, text_size: int) -> bytes:
    if of.name in INTEGERS or of.name in FLOATS or of.name in EXACT:
        if value is None:
            data = b""
        elif of.name in INTEGERS:
            data = value.to_bytes(INTEGERS[of.name], "little", signed=of.name != "tinyint")
        elif of.name in FLOATS:
            data = struct.pack("<f" if of.name == "real" else "<d", value)
        else:
            digits = int(value.copy_abs().scaleb(of.scale, DIGITS))
            data = bytes([value >= 0]) + digits.to_bytes(16, "little")
        return bytes([len(data)]) + data
    if value is None:
        return b"\xff" * (8 if of.size < 0 else 2)
    data = value if of.name in BYTES else utf16(value)
    if of.size >= 0:
        return struct.pack("<H", len(data)) + data
    data = data[:text_size]
    chunks = [data[start : start + 7999] for start in range(0, len(data), 7999)]
    return struct.pack("<q", len(data)) + b"".join(
        struct.pack("<I", len(chunk)) + chunk for chunk in [*chunks, b""]
    )


def result(relation: Relation, text_size: int) -> bytes:
    types = list(relation.columns.values())
    data = bytearray(struct.pack("<BH", 0x81, len(types)))
    for of in types:
        data += struct.pack("<IH", 0, 1) + column_info(of) + short_text("")
    for row in relation.rows:
        data += b"\xd1" + b"".join(cell(*each, text_size) for each in zip(row, types, strict=True))
    return bytes(data)
