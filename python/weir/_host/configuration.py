"""What `spark.conf` holds."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from weir._host.failures import Refusal

_UNLIMITED = str(1 << 62)
# Spark's defaults that PySpark or pipelines ask for.
_SPARK = {
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.execution.pandas.convertToArrowArraySafely": "true",
    "spark.sql.execution.pandas.inferPandasDictAsMap": "false",
    "spark.sql.execution.pythonUDF.arrow.enabled": "false",
    "spark.sql.execution.pythonUDTF.arrow.enabled": "false",
    "spark.sql.mapKeyDedupPolicy": "EXCEPTION",
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled": "false",
    "spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled": "false",
    "spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled": "false",
    "spark.sql.repl.eagerEval.enabled": "false",
    "spark.sql.repl.eagerEval.maxNumRows": "20",
    "spark.sql.repl.eagerEval.truncate": "20",
    "spark.sql.session.localRelationBatchOfChunksSizeBytes": _UNLIMITED,
    "spark.sql.session.localRelationCacheThreshold": _UNLIMITED,
    "spark.sql.session.localRelationChunkSizeBytes": _UNLIMITED,
    "spark.sql.session.localRelationChunkSizeRows": _UNLIMITED,
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "200",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
}


class Configuration:
    def __init__(self) -> None:
        self.given: dict[str, str] = dict(_SPARK)  # By Spark and by the project.
        self.changed: dict[str, str] = {}  # By the code.

    def all(self) -> dict[str, str]:
        return self.given | self.changed

    def find(self, key: str) -> str | None:
        return self.changed.get(key, self.given.get(key))

    def get(self, key: str) -> str:
        value = self.find(key)
        return self.missing(key) if value is None else value

    def missing(self, key: str) -> str:
        raise Refusal(
            f"the configuration has no key '{key}'",
            f"add it under `configuration` in weir.yml, or give --conf {key}=VALUE",
            "UNKNOWN_PARAMETER",
        )

    def fill_in(self, query: str) -> str:
        def value(match: re.Match[str]) -> str:
            found = self.find(match[1])
            return match[0] if found is None else found

        return re.sub(r"\$\{([^}\s]+)\}", value, query)

    @contextmanager
    def for_now(self, settings: Mapping[str, str]) -> Iterator[None]:
        """Changes made meanwhile are undone too."""
        before, self.changed = self.changed, self.changed | dict(settings)
        try:
            yield
        finally:
            self.changed = before


configuration = Configuration()
