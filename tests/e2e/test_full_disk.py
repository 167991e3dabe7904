"""The real program on a real full disk: a small tmpfs, in a mount namespace of the test's own.

WEIR_DISK_POINTS is the number of places at which an update runs out of space.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shop import Batches, Shop

POINTS = int(os.environ.get("WEIR_DISK_POINTS", "10"))
PAGE = 4096
ON_TMPFS = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m weir "$0" && exec "$@"']


class Disk:
    """Holds a shop that can be put back as it was, with so many pages to spare."""

    def __init__(self, shop, saved):
        self.shop = shop
        self.saved = shutil.copytree(shop.path, saved)
        self.released = list(shop.released)
        self.ballast = shop.path.parent / "ballast"

    def run_with(self, pages):
        self.ballast.unlink(missing_ok=True)
        shutil.rmtree(self.shop.path)
        shutil.copytree(self.saved, self.shop.path)
        self.shop.released = list(self.released)
        self.ballast.write_bytes(bytes(shutil.disk_usage(self.shop.path).free - pages * PAGE))
        with self.shop.start("run") as process:
            _, errors = process.communicate(timeout=120)
        return process.returncode, errors

    def pages_needed(self):
        too_few, enough = 0, 512
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (middle, enough) if self.run_with(middle)[0] else (too_few, middle)
        return enough


def fill_at_many_points(shop, saved):
    shop.land()
    shop.weir("run")
    shop.check_readers()
    shop.land()
    disk = Disk(shop, saved)
    needed = disk.pages_needed()
    # Closer together towards the end, where the release is written.
    points = {int(needed * (1 - (1 - n / POINTS) ** 1.5)) for n in range(POINTS)} | {needed - 1}
    failures = 0
    for pages in sorted(points):
        status, errors = disk.run_with(pages)
        print(f"{pages} of {needed} pages:\n{errors}")
        shop.check_readers()
        # Files are a little larger in some runs than in others.
        if status != 0:
            failures += 1
            assert status == 1
            assert errors.count("error[") == errors.count("error[DISK_FULL]") == 1
            assert ("Nothing was published" in errors) == (shop.released[-1] == 0)
        disk.ballast.unlink()
        shop.weir("run")
        shop.check_exact()
        assert shop.unlogged_data_files() == []
    assert failures > len(points) / 2


def test_a_full_disk_costs_nothing(tmp_path, request):
    if mounted := os.environ.get("WEIR_SMALL_DISK"):
        shop = Shop(Path(mounted) / "shop", Batches(tmp_path / "batches"))
        fill_at_many_points(shop, tmp_path / "saved")
        return

    mount = tmp_path / "disk"
    mount.mkdir()
    if not shutil.which("unshare") or subprocess.call([*ON_TMPFS, mount, "true"]) != 0:
        pytest.skip("this machine lets no user mount a tmpfs")
    again = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inside'}"]
    again.append(f"{__file__}::{request.node.name}")
    environment = os.environ | {"WEIR_SMALL_DISK": str(mount)}
    assert subprocess.call([*ON_TMPFS, mount, *again], env=environment) == 0
