"""Create a conda-forge environment with py-rattler: tools/setup's way when there is no conda.

usage: create_environment.py PREFIX SPEC...
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    # Rattler's worker threads can still be calling into Python while the interpreter shuts down.
    os._exit(0)
