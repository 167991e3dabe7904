# What the tests and linters need beside env/build.yml. `tools/setup test` creates it under .deps/.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - gtest=1.17.0
  - openjdk=21.0.10
