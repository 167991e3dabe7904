"""SQL Server's types: how values convert and compare, with the losses that its manual describes.

A date or a time is (ticks of 100 ns on its own clock, minutes of offset). A sql_variant is
(type, value).
"""

import re
import struct
import uuid
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal, InvalidOperation


class SqlError(Exception):
    def __init__(self, number: int, text: str) -> None:
        super().__init__(f"{number}: {text}")
        self.number, self.text = number, text


def unknown(what: object) -> SqlError:
    return SqlError(50000, f"The stand-in does not know {what}.")


@dataclass(frozen=True)
class Type:
    name: str
    size: int = 0  # Characters, bytes or digits; -1 is max.
    scale: int = 0
    collation: str | None = None  # None yields to another's.


COLLATION = "SQL_Latin1_General_CP1_CI_AS"
CODE_PAGES = {COLLATION: 1252, "Latin1_General_BIN2": 1252, "Cyrillic_General_CI_AS": 1251}
BIT, TINYINT, INT, BIGINT = Type("bit"), Type("tinyint"), Type("int"), Type("bigint")
NAME, LSN, DATETIME = Type("nvarchar", 128), Type("binary", 10), Type("datetime", scale=3)
GUID, VARIANT, NULL = Type("uniqueidentifier"), Type("sql_variant"), Type("null")

INTEGERS = {"bit": 1, "tinyint": 1, "smallint": 2, "int": 4, "bigint": 8}
EXACT = {"decimal", "numeric", "money", "smallmoney"}
FLOATS = {"real", "float"}
NUMBERS = {*INTEGERS, *EXACT, *FLOATS}
MOMENTS = {"time", "date", "smalldatetime", "datetime", "datetime2", "datetimeoffset"}
NARROW = {"char", "varchar", "text"}
TEXTS = NARROW | {"nchar", "nvarchar", "ntext"}
BYTES = {"binary", "varbinary", "image", "timestamp"}
INCOMPARABLE = {"text", "ntext", "image", "xml"}
# By precedence, lowest first, each with its id in sys.types.
TYPE_IDS = {
    "null": 0, "binary": 173, "varbinary": 165, "char": 175, "varchar": 167, "nchar": 239,
    "nvarchar": 231, "uniqueidentifier": 36, "timestamp": 189, "image": 34, "text": 35, "ntext": 99,
    "bit": 104, "tinyint": 48, "smallint": 52, "int": 56, "bigint": 127, "smallmoney": 122,
    "money": 60, "decimal": 106, "numeric": 108, "real": 59, "float": 62, "time": 41, "date": 40,
    "smalldatetime": 58, "datetime": 61, "datetime2": 42, "datetimeoffset": 43, "xml": 241,
    "sql_variant": 98, "hierarchyid": 128,
}  # fmt: skip

SECOND = 10**7
MINUTE, DAY = 60 * SECOND, 86_400 * SECOND
DIGITS = Context(prec=80)
MOMENT = re.compile(
    r"(?:(\d{4})-(\d\d)-(\d\d))?[ T]?(?:(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,7}))?)?)? ?([+-]\d\d:\d\d)?"
)


def make_type(name: str, sizes: list[int]) -> Type:
    name = "timestamp" if name == "rowversion" else name
    if name not in TYPE_IDS:
        raise SqlError(243, f"Type {name} is not a defined system type.")
    if name in ("decimal", "numeric"):
        return Type(name, *(sizes or [18]))
    if name in ("time", "datetime2", "datetimeoffset"):
        return Type(name, scale=sizes[0] if sizes else 7)
    if name.endswith(("char", "binary")):
        size = sizes[0] if sizes else 30
        if size > (4000 if name[0] == "n" else 8000):
            raise SqlError(131, f"The size ({size}) given to the type '{name}' is too large.")
        return Type(name, size)
    if sizes:
        raise SqlError(291, f"CAST or CONVERT: invalid attributes specified for type '{name}'")
    fixed = {"money": (19, 4), "smallmoney": (10, 4), "datetime": (0, 3), "timestamp": (8, 0)}
    return Type(name, *fixed.get(name, (-1 if name in INCOMPARABLE else 0, 0)))


def ticks(moment: datetime) -> int:
    seconds = (moment.hour * 60 + moment.minute) * 60 + moment.second
    return (moment.toordinal() - 1) * DAY + seconds * SECOND + moment.microsecond * 10


def parse_moment(text: str, to: Type) -> tuple[int, int]:
    found = MOMENT.fullmatch(text)
    year, month, day, hour, minute, second, fraction, zone = found.groups("") if found else [""] * 8
    if not found or (to.name.endswith("datetime") and (len(fraction) > 3 or zone)):
        raise SqlError(241, "Conversion failed when converting date and/or time from a string.")
    parts = [year or 1900, month or 1, day or 1, hour or 0, minute or 0, second or 0]
    offset = int(zone[0] + "1") * (int(zone[1:3]) * 60 + int(zone[4:])) if zone else 0
    return ticks(datetime(*map(int, parts))) + int(fraction.ljust(7, "0")), offset


def fit_moment(value: tuple[int, int], to: Type) -> tuple[int, int]:
    time, offset = value
    if to.name == "date":
        return time - time % DAY, 0
    if to.name == "datetime":  # It counts three hundredths of a second.
        time = (((time * 300 + SECOND // 2) // SECOND) * 10 + 1) // 3 * 10_000
    else:
        unit = MINUTE if to.name == "smalldatetime" else 10 ** (7 - to.scale)
        time = (time + unit // 2) // unit * unit
    first = {"datetime": 1753, "smalldatetime": 1900}.get(to.name, 1)
    if time < ticks(datetime(first, 1, 1)):
        raise SqlError(242, f"The conversion to {to.name} resulted in an out-of-range value.")
    return time % DAY if to.name == "time" else time, offset if to.name == "datetimeoffset" else 0


def moment_text(value: tuple[int, int], of: Type, style: int) -> str:
    (days, time), offset = divmod(value[0], DAY), value[1]
    day, seconds = date.fromordinal(days + 1), time // SECOND
    if style != 121 and of.name.endswith("datetime"):
        return f"{datetime.combine(day, datetime.min.time()):%b %e %Y}"
    scale = 3 if of.name == "smalldatetime" else of.scale
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    clock += f".{time % SECOND:07}"[: scale + 1] if scale else ""
    zone = f" {'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
    plain = {"date": day.isoformat(), "time": clock}.get(of.name, f"{day.isoformat()} {clock}")
    return plain + (zone if of.name == "datetimeoffset" else "")


def to_text(value, of: Type, style: int) -> str:
    if of.name in MOMENTS:
        return moment_text(value, of, style)
    if of.name in FLOATS:
        return re.sub(r"e(.)(\d\d)$", r"e\g<1>0\2", f"{value:.16e}" if style == 3 else f"{value:g}")
    if of.name in EXACT:
        return f"{value:.2f}" if of.name.endswith("money") and style != 2 else f"{value:f}"
    if of.name in BYTES:
        return "0x" + value.hex().upper() if style == 1 else value.decode("latin-1")
    return str(value).upper() if of == GUID else str(value)


def to_number(value, to: Type):
    try:
        if to.name in FLOATS:
            wide = float(value)
            return struct.unpack("f", struct.pack("f", wide))[0] if to.name == "real" else wide
        if to.name in INTEGERS and isinstance(value, str):
            value = int(value)
        if isinstance(value, str) and "e" in value.lower():
            raise ValueError
        rounding = ROUND_DOWN if to.name in INTEGERS else ROUND_HALF_UP
        number = Decimal(value).quantize(Decimal(1).scaleb(-to.scale), rounding, DIGITS)
    except (ValueError, TypeError, InvalidOperation):
        raise SqlError(8114, f"Error converting {value!r} to {to.name}.") from None
    if to.name == "bit":
        return int(number != 0)
    if to.name in EXACT:
        fits = number.copy_abs() < 10 ** (to.size - to.scale)
    else:
        half = 2 ** (8 * INTEGERS[to.name] - 1)
        fits = 0 <= number < 256 if to.name == "tinyint" else -half <= number < half
    if not fits:
        raise SqlError(8115, f"Arithmetic overflow error converting to data type {to.name}.")
    return number if to.name in EXACT else int(number)


def convert(value, of: Type, to: Type, style: int = 0):
    """As CONVERT does it: text and bytes that are too long are cut, with no error."""
    if value is None or of == to:
        return value
    if of == VARIANT:
        return convert(value[1], value[0], to, style)
    if to == VARIANT:
        return of, value
    if to.name in NUMBERS and of.name in NUMBERS | TEXTS:
        return to_number(value, to)
    if to.name in MOMENTS and of.name in MOMENTS | TEXTS:
        return fit_moment(parse_moment(value, to) if of.name in TEXTS else value, to)
    if to.name in BYTES and of.name in BYTES:
        value = value if to.size < 0 else value[: to.size]
        return value.ljust(to.size, b"\0") if to.name in ("binary", "timestamp") else value
    if to.name in TEXTS:
        text = to_text(value, of, style)
        if to.name in NARROW:
            page = f"cp{CODE_PAGES[to.collation or COLLATION]}"
            text = text.encode(page, "replace").decode(page)
        if to.size >= 0:
            text = from_utf16(utf16(text)[: 2 * to.size])
        padding = to.size - len(utf16(text)) // 2 if to.name in ("char", "nchar") else 0
        return text + " " * padding
    if of.name in TEXTS and to.name in ("uniqueidentifier", "xml", "hierarchyid"):
        return uuid.UUID(value) if to == GUID else value
    raise SqlError(529, f"Explicit conversion from {of.name} to {to.name} is not allowed.")


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def from_utf16(data: bytes) -> str:
    return data.decode("utf-16-le", "surrogatepass")


def common_type(a: Type, b: Type) -> Type:
    """The type in which two values are compared, or between which CASE chooses."""
    high = max(a, b, key=lambda each: list(TYPE_IDS).index(each.name))
    if high.name in TEXTS:
        if a.collation and b.collation and a.collation != b.collation:
            raise SqlError(468, "Cannot resolve the collation conflict.")
        name = "varchar" if high.name in NARROW else "nvarchar"
        return Type(name, -1, collation=a.collation or b.collation)
    if high.name in EXACT:
        return Type("decimal", 70, max(a.scale, b.scale))
    if high.name in BYTES:
        return Type("varbinary", -1)
    return replace(high, scale=max(a.scale, b.scale))


def sort_key(value, of: Type):
    """Equal for values that are equal to the server. NULL is first."""
    if of.name in INCOMPARABLE:
        raise SqlError(306, f"The {of.name} data type cannot be compared or sorted.")
    if value is None:
        return ()
    if of == VARIANT:
        return sort_key(value[1], value[0])
    if of.name in MOMENTS:
        return (value[0] - value[1] * MINUTE,)
    if of == GUID:
        data = value.bytes_le
        return data[10:], data[8:10], data[6:8], data[4:6], data[:4]
    if of.name == "hierarchyid":
        return (tuple(int(part) for part in value.split("/") if part),)
    if of.name in BYTES:
        return (value.rstrip(b"\0"),)
    if of.name not in TEXTS:
        return (value,)
    collation = of.collation or COLLATION
    text = value.rstrip(" ") if collation.endswith("BIN2") else value.rstrip(" ").lower()
    # A hyphen only breaks ties, except for text that is not Unicode in one of the old collations.
    counts_hyphens = collation.endswith("BIN2") or (of.name in NARROW and collation[:4] == "SQL_")
    return (text,) if counts_hyphens else (text.replace("-", ""), text)
