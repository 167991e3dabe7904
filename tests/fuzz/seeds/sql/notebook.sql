-- Databricks notebook source
-- MAGIC %md # Title

-- COMMAND ----------

SET key = ${a} ${self};
USE CATALOG main;
CREATE OR REFRESH STREAMING TABLE `a b` (
  id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1 INCREMENT BY 2),
  CONSTRAINT known EXPECT (n IS NOT NULL) ON VIOLATION DROP ROW
) PARTITIONED BY (n) COMMENT "it's ${a}" TBLPROPERTIES (quality = 'bronze')
AS SELECT *, :a, raw:a.b[0]::int /* one /* two */ */ FROM STREAM read_files('${a}', format => 'json');

-- COMMAND ----------

-- MAGIC %sql SELECT '${quote}
