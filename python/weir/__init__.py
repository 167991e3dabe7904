"""The Python side of weir. Pipelines reach it as `dlt` or `pyspark.pipelines`."""
