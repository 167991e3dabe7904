"""Remove the build environment's path from installed libraries.

usage: forget_prefix.py PREFIX FOLDER

conda writes an environment's path into its libraries, and OpenSSL, for one, reads settings there
that can name code to load. On another machine, or once pip has deleted its build under /tmp,
anyone may be able to create that path.
"""

import os
import sys
from pathlib import Path


def forget(prefix: bytes, folder: Path) -> None:
    # Strings in a binary keep their length. Only root can create this folder.
    nowhere = b"/nonexistent".ljust(len(prefix), b"/")
    assert len(nowhere) == len(prefix), "the prefix is too short to overwrite"
    for library in folder.iterdir():
        if not library.is_symlink() and prefix in (content := library.read_bytes()):
            library.write_bytes(content.replace(prefix, nowhere))


if __name__ == "__main__":
    forget(os.fsencode(Path(sys.argv[1]).resolve()), Path(sys.argv[2]))
