"""Random queries that weir should refresh incrementally.

Every relation has the columns k INT, g STRING, n INT and d DECIMAL(9,2), so any operator fits on any
other. Each result is the same whatever the order of the rows.
"""

COLUMNS = "k, g, n, d"
MONEY = "CAST({} AS DECIMAL(9,2))".format
CONDITIONS = ["n > 1", "k <> 2", "g IS NOT NULL", "d < 5 OR k = 1", "n % 2 = 0", "g <> 'b'"]
JOINS = ["l.k = r.k", "l.k = r.k", "l.g <=> r.g AND l.k = r.n", "l.k = r.k AND l.n < r.n"]
COUNTS = [
    "count(*)",
    "count(n)",
    "sum(n)",
    "max(n)",
    "min(n)",
    "count_if(d > 3)",
    "sum(n) FILTER (WHERE k > 1)",
    "count(DISTINCT n)",
    "floor(avg(n) * 10)",
    "size(collect_set(n))",
]
AMOUNTS = ["sum(d)", "avg(d)", "min(d)", "max(d)", "avg(CAST(d AS DECIMAL(18,2)))", "median(n)"]
WINDOWS = [
    "rank() OVER (PARTITION BY k ORDER BY n)",
    "row_number() OVER (PARTITION BY g ORDER BY k, n, d)",
    "sum(n) OVER (PARTITION BY k % 2 ORDER BY d)",
    "count(*) OVER (PARTITION BY g, k)",
    "max(n) OVER (PARTITION BY k) - count(*) OVER (PARTITION BY g)",
    "lag(n) OVER (PARTITION BY k ORDER BY g, n, d)",
]
SUBQUERIES = [
    "k IN (SELECT n FROM ({0}))",
    "k NOT IN (SELECT n FROM ({0}) WHERE d > 6)",
    "EXISTS (SELECT * FROM ({0}) i WHERE i.k = o.n)",
    "NOT EXISTS (SELECT 1 FROM ({0}) i WHERE i.g = o.g AND i.n > o.n)",
    "n >= (SELECT avg(n) FROM ({0}))",
    "n < (SELECT max(n) FROM ({0}) i WHERE i.k = o.k)",
]


class Queries:
    def __init__(self, draw, tables):
        self.draw = draw
        self.tables = tables

    def any(self, depth):
        if depth == 0:
            return f"SELECT {COLUMNS} FROM {self.draw.choice(self.tables)}"
        operators = [self.rows, self.join, self.join, self.aggregate, self.aggregate]
        operators += [self.window, self.combine, self.subquery, self.common_table]
        return self.draw.choice(operators)(lambda: self.any(self.draw.randrange(depth)))

    def rows(self, below):
        pick = self.draw.choice
        columns = pick(
            [
                "k, upper(g) AS g, n + k AS n, d",
                "DISTINCT k % 2 AS k, g, 1 AS n, " + MONEY("0") + " AS d",
                "k, g, explode(array(n, k)) AS n, d",
            ]
        )
        return f"SELECT {columns} FROM ({below()}) WHERE {pick(CONDITIONS)}"

    def join(self, below):
        kind = self.draw.choice(["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"])
        columns = "l.*" if " " in kind else "coalesce(l.k, r.k) AS k, r.g, l.n, r.d"
        on = self.draw.choice(JOINS)
        if kind == "INNER" and self.draw.random() < 0.5:
            return f"SELECT {columns} FROM ({below()}) l, ({below()}) r WHERE {on}"
        return f"SELECT {columns} FROM ({below()}) l {kind} JOIN ({below()}) r ON {on}"

    def aggregate(self, below):
        pick = self.draw.choice
        keys, grouping = pick(
            [
                ("k, g", "GROUP BY k, g"),
                ("k % 3 AS k, 'x' AS g", "GROUP BY 1"),
                ("0 AS k, g", "GROUP BY g HAVING count(*) > 1"),
                ("0 AS k, max(g) AS g", ""),
                ("k, g", "GROUP BY k, ROLLUP(g)"),
            ]
        )
        values = f"CAST({pick(COUNTS)} AS INT) AS n, {MONEY(pick(AMOUNTS))} AS d"
        return f"SELECT {keys}, {values} FROM ({below()}) {grouping}"

    def window(self, below):
        window = self.draw.choice(WINDOWS)
        return self.draw.choice(
            [
                f"SELECT k, g, CAST({window} AS INT) AS n, d FROM ({below()})",
                f"SELECT {COLUMNS} FROM ({below()}) QUALIFY {window} <= 2",
                f"SELECT {COLUMNS} FROM (SELECT *, {window} AS w FROM ({below()})) WHERE w = 1",
            ]
        )

    def combine(self, below):
        kinds = ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL"]
        return f"({below()}) {self.draw.choice(kinds)} ({below()})"

    def subquery(self, below):
        test = self.draw.choice(SUBQUERIES).format(below())
        if self.draw.random() < 0.3:
            return f"SELECT k, g, if({test}, n, -n) AS n, d FROM ({below()}) o"
        return f"SELECT {COLUMNS} FROM ({below()}) o WHERE {test}"

    def common_table(self, below):
        body = "SELECT l.k, r.g, l.n, r.d FROM t l JOIN t r ON l.k = r.n"
        return f"SELECT * FROM (WITH t AS ({below()}) {body})"
