"""The cases of dataframes.py, each cut out as a program that stands alone.

Ours are in tests/dataframes/, where fixtures.py gives their form. PySpark's are the examples in the
docstrings of the installed package, judged by what Spark answers and not by the output they show.
"""

import ast
import doctest
import hashlib
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[1] / "dataframes"

# area: (module of pyspark.sql, its classes; or none, for its functions)
DOCUMENTED = {
    "doc-functions": ("functions.builtin", []),
    "doc-column": ("column", ["Column"]),
    "doc-dataframe": ("dataframe", ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"]),
    "doc-group": ("group", ["GroupedData"]),
    "doc-window": ("window", ["Window", "WindowSpec"]),
}
ACTIONS = {"show", "collect", "first", "head", "take", "toPandas", "toArrow", "printSchema"}
LEFT_OUT = re.compile(
    # Not the same twice, or not on two machines.
    r"\b(rand|randn|randstr|uniform|uuid|shuffle|sample|sampleBy|randomSplit|now|curdate|version"
    r"|localtimestamp|current_(date|time|timestamp|user|catalog|database|schema)|(session_)?user"
    r"|aes_encrypt|input_file_\w+|java_method|(try_)?reflect|freqItems)\(|unix_timestamp\(\)"
    # About how Spark runs a query.
    r"|\b(rdd|sparkContext|sc|_jvm|spark_partition_id|monotonically_increasing_id|explain"
    r"|storageLevel|semanticHash|sameSemantics|(localC|c)heckpoint|isLocal|executionInfo|plot"
    r"|pandas_api|foreach\w*|toJSON|Observation)\b"
    # Leaves something behind, or never ends.
    r"|\b(write\w*|tempfile|mergeInto|readStream|catalog|create(Global)?TempView|CREATE|DROP)\b"
)


@dataclass(frozen=True)
class Case:
    area: str
    name: str
    program: str
    ordered: bool = False
    fails: bool = False

    def __str__(self):
        return f"{self.area}/{self.name}"

    @property
    def key(self):
        return hashlib.sha256(self.program.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Statement:
    text: str
    binds: frozenset[str]  # Empty for one that is there for its effect.
    uses: frozenset[str]


def names_in(node, context):
    found = (n for n in ast.walk(node) if isinstance(n, ast.Name))
    return frozenset(n.id for n in found if isinstance(n.ctx, context))


def statements_of(node):
    """One statement for each name that is imported, so that a program has only those it uses."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            binds = frozenset([alias.asname or alias.name.split(".")[0]]) - {"*"}
            yield Statement(f"{start}import {ast.unparse(alias)}", binds, frozenset())
    elif isinstance(node, ast.FunctionDef | ast.ClassDef):
        uses = names_in(node, ast.Load) - names_in(node, ast.Store)
        yield Statement(ast.unparse(node), frozenset([node.name]), uses)
    else:
        binds = names_in(node, ast.Store) - {"_"}
        yield Statement(ast.unparse(node), binds, names_in(node, ast.Load))


def program_of(earlier, last, expression):
    """Sets `result` to `expression`, after those of the `earlier` statements that `last` needs."""
    lines, needed = [f"result = {expression}"], last.uses
    for statement in reversed(earlier):
        if not statement.binds or (statement.binds & needed) - {"spark"}:
            lines.append(statement.text)
            needed = (needed - statement.binds) | statement.uses
    return "\n".join(reversed(lines))


def body_of(path):
    module = ast.parse(path.read_text())
    return module.body[1:] if ast.get_docstring(module) else module.body


def read_corpus():
    fixtures = [s for node in body_of(CORPUS / "fixtures.py") for s in statements_of(node)]
    for path in sorted(set(CORPUS.glob("*.py")) - {CORPUS / "fixtures.py"}):
        earlier = list(fixtures)
        for node in body_of(path):
            if isinstance(node, ast.Import | ast.ImportFrom):
                if getattr(node, "module", None) != "fixtures":
                    earlier += statements_of(node)
                continue
            [statement] = statements_of(node)
            name = node.name if isinstance(node, ast.FunctionDef) else node.targets[0].id
            if name.startswith("_"):
                earlier.append(statement)
                continue
            if isinstance(node, ast.FunctionDef):
                call = Statement("", frozenset(), statement.binds)
                program = program_of([*earlier, statement], call, f"{name}()")
            else:
                program = program_of(earlier, statement, ast.unparse(node.value))
            ordered, fails = name.startswith("ordered_"), name.startswith("fails_")
            yield Case(path.stem, name, program, ordered, fails)


def observed(expression):
    """The DataFrame whose rows an expression fetches, or else the expression itself."""
    for node in ast.walk(expression):
        match node:
            case ast.Call(func=ast.Attribute(value=frame, attr=action)) if action in ACTIONS:
                if not (isinstance(frame, ast.Name) and frame.id in ("sf", "F")):
                    return frame
    return expression


def implicit_imports(module):
    """What PySpark's own run of the examples has in scope."""
    sources = ["pyspark.sql", "pyspark.sql.types"]
    if module == "functions.builtin":
        sources.append("pyspark.sql.functions")
    return [
        Statement(f"from {source} import {name}", frozenset([name]), frozenset())
        for source in sources
        for name in import_module(source).__all__
    ]


def docstrings_of(module, classes):
    module = import_module(f"pyspark.sql.{module}")
    for owner in [getattr(module, name) for name in classes] or [module]:
        for name, member in vars(owner).items():
            own = classes or getattr(member, "__module__", None) == module.__name__
            if own and (callable(member) or isinstance(member, property)):
                yield (f"{owner.__name__}.{name}" if classes else name), member.__doc__ or ""


def examples_in(docstring, earlier):
    """(program, whether it should fail) for each example that shows a result."""
    earlier = list(earlier)
    for example in doctest.DocTestParser().get_examples(docstring):
        try:
            nodes = ast.parse(example.source).body
        except SyntaxError:
            continue
        for node in nodes:
            frame = observed(node.value) if isinstance(node, ast.Expr) else None
            if frame and (example.want or frame is not node.value):
                if not example.options.get(doctest.SKIP) and not example.want.startswith("Column<"):
                    [last] = statements_of(frame)
                    yield program_of(earlier, last, last.text), example.exc_msg is not None
            elif not example.want:
                earlier += statements_of(node)


def read_docstrings():
    seen = set()
    for area, (module, classes) in DOCUMENTED.items():
        imports = implicit_imports(module)
        for name, docstring in docstrings_of(module, classes):
            for number, (program, fails) in enumerate(examples_in(docstring, imports), 1):
                if program not in seen and not LEFT_OUT.search(program):
                    seen.add(program)
                    yield Case(area, f"{name}.{number}", program, fails=fails)
