"""Reads signatures/*.txt, and draws cases from them.

A file has comments (`#`), pools and signatures, one to a line; a line that starts with a space
continues the one before. A pool is a list of edge values of one type, to which NULL is added. Those
of pools.txt serve every file.

    pool unit STRING = 'day' ; 'WEEK' ; 'nonsense'

A signature is an expression with holes. `{int}` is a column that holds values of that pool, and
`{unit!}` is a constant from it. `{int|long}` stands for one signature with each pool, and holes with
the same list of pools take the same one.

    date_trunc({unit!}, {ts})
    {int|long} + {int|long}

Words before a colon change how it is run:

    approx: sin({double})         floating-point results may differ in their last digits
    agg: corr({double}, {double})                                    a case is a group of rows
    window: lag({int}) OVER (PARTITION BY id ORDER BY i)             likewise; `id` is the case
    gen: posexplode({ints})                                          a generator

Results are compared as text, so put hex() around BINARY, sort what has no order, and ask only for
the length or the range of what is random.
"""

import itertools
import random
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "signatures"
HOLE = re.compile(r"\{([a-z_][a-z0-9_|]*)(!?)\}")
POOL = re.compile(r"pool (\w+) (.+?) = (.*)", re.DOTALL)
FLAGS = re.compile(r"((?:(?:approx|agg|window|gen) ?)+): ")


@dataclass(frozen=True)
class Pool:
    type: str
    values: tuple[str, ...]

    def typed(self, value):
        return f"CAST({value} AS {self.type})"


@dataclass(frozen=True)
class Case:
    id: int
    expression: str  # With its constants filled in, and a1, a2... for its columns.
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Signature:
    family: str
    text: str
    flags: frozenset[str]
    holes: tuple[tuple[Pool, bool], ...]  # Each with whether it is a constant.

    def draw(self, count, seed):
        """At least `count` cases where there are so many, in which every value has a turn."""
        rng = random.Random(f"{seed} {self.text}")
        sizes = [len(pool.values) for pool, _ in self.holes]
        count = max([count, *sizes])
        turns = [self.turns(pool.values, count, rng) for pool, _ in self.holes]
        drawn = dict.fromkeys(zip(*turns, strict=True)) if turns else [()]
        return [self.case(number, values, rng) for number, values in enumerate(drawn)]

    @staticmethod
    def turns(values, count, rng):
        # NULL comes once, because it hides what the other arguments would do.
        others = [value for value in values if value != "NULL"]
        turns = ["NULL", *itertools.islice(itertools.cycle(others), count - 1)]
        rng.shuffle(turns)
        return turns

    def case(self, number, values, rng):
        fills, row, pools = [], [], []
        for (pool, constant), value in zip(self.holes, values, strict=True):
            if constant:
                fills.append(pool.typed(value) if value == "NULL" else value)
            else:
                row.append(pool.typed(value))
                pools.append(pool)
                fills.append(f"a{len(row)}")
        more = rng.randrange(6) if self.flags & {"agg", "window"} else 0
        others = [tuple(pool.typed(rng.choice(pool.values)) for pool in pools) for _ in range(more)]
        return Case(number, HOLE.sub(lambda _: fills.pop(0), self.text), (tuple(row), *others))

    def source(self, cases):
        rows = [
            f"({', '.join([str(case.id), str(i), *row])})"
            for case in cases
            for i, row in enumerate(case.rows)
        ]
        names = ["id", "i", *(f"a{n + 1}" for n in range(len(cases[0].rows[0])))]
        return f"VALUES {', '.join(rows)} AS t({', '.join(names)})"

    def select(self, cases, items):
        """`items` of the result `r`, for cases that share their expression."""
        expression, source = cases[0].expression, self.source(cases)
        if "gen" in self.flags:
            return (
                f"SELECT {items.format(r='struct(g.*)')} FROM {source} LATERAL VIEW {expression} g"
            )
        grouping = " GROUP BY id" if "agg" in self.flags else ""
        return f"SELECT {items.format(r=expression)} FROM {source}{grouping}"

    def query(self, cases):
        """Gives the case, the row, and the result's type and text."""
        inner = self.select(cases, f"id, {'0 AS i' if 'agg' in self.flags else 'i'}, {{r}} AS r")
        return f"SELECT id, i, typeof(r) AS type, CAST(r AS STRING) AS r FROM ({inner})"


def read_lines(path):
    text = re.sub(r"(?m)^\s*#.*\n", "", path.read_text())
    return [line for line in re.sub(r"\n +", " ", text).split("\n") if line.strip()]


def read_pools(lines):
    matches = filter(None, map(POOL.fullmatch, lines))
    return {m[1]: Pool(m[2], (*(v.strip() for v in m[3].split(" ; ")), "NULL")) for m in matches}


def expand(family, line, pools):
    flags = FLAGS.match(line)
    text = line[flags.end() :] if flags else line
    lists = list(dict.fromkeys(hole[1] for hole in HOLE.finditer(text)))
    for choice in itertools.product(*(names.split("|") for names in lists)):
        chosen = dict(zip(lists, choice, strict=True))
        one = HOLE.sub(lambda hole, chosen=chosen: f"{{{chosen[hole[1]]}{hole[2]}}}", text)
        holes = tuple((pools[hole[1]], bool(hole[2])) for hole in HOLE.finditer(one))
        yield Signature(family, one, frozenset(flags[1].split() if flags else ()), holes)


def read_signatures():
    shared = read_pools(read_lines(FOLDER / "pools.txt"))
    signatures = []
    for path in sorted(FOLDER.glob("*.txt")):
        lines = read_lines(path)
        pools = shared | read_pools(lines)
        for line in lines:
            if not POOL.fullmatch(line):
                signatures.extend(expand(path.stem, line, pools))
    return signatures
