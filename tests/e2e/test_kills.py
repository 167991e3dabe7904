"""The real program, killed at random on the shop workload.

WEIR_KILLS is the number of kills, and WEIR_SEED chooses their moments.
"""

import os
import random
import signal
import time
from collections import Counter

from shop import Batches, Shop

KILLS = int(os.environ.get("WEIR_KILLS", "20"))
SEED = int(os.environ.get("WEIR_SEED", "1"))
KILLS_FOR_EACH_SHOP = 40
PHASES = ["planning", "writing", "released"]


class Killer:
    def __init__(self):
        self.chance = random.Random(SEED)
        self.kills = Counter()
        self.seconds = {}

    def finish(self, shop, *command):
        start = time.monotonic()
        shop.weir(*command)
        self.seconds[command] = time.monotonic() - start
        shop.check_readers()

    def wait_for_a_moment(self, shop, process, command):
        """Any moment of the run or, since it is so short, one in its release."""
        if self.chance.random() < 0.65:
            time.sleep(self.chance.random() * self.seconds.get(command, self.seconds["run",]))
            return
        folder = shop.path / "warehouse/_weir" / self.chance.choice(["commits", "releases"])
        before = set(folder.glob("*"))
        while process.poll() is None and set(folder.glob("*")) <= before:
            time.sleep(0.0002)
        time.sleep(self.chance.choice([0, 0.002, 0.02]) * self.chance.random())

    def kill(self, shop, *command):
        """A command that ends before its moment does not count."""
        releases = shop.releases()
        start = time.monotonic()
        with shop.start(*command) as process:
            self.wait_for_a_moment(shop, process, command)
            process.kill()
            _, progress = process.communicate()
        assert process.returncode in (0, -signal.SIGKILL), progress
        if process.returncode == 0:
            self.seconds[command] = 0.9 * (time.monotonic() - start)
        elif command[0] == "maintain":
            self.kills["maintaining"] += 1
        elif shop.releases() > releases:
            self.kills["released"] += 1
        else:
            self.kills["writing" if "running" in progress else "planning"] += 1
        shop.check_readers()

    def torment(self, shop, kills):
        goal = self.kills.total() + kills
        shop.land()
        while self.kills.total() < goal:
            is_current = shop.released[-1:] == [shop.landed]
            if is_current or (shop.released and self.chance.random() < 0.25):
                shop.land()
            dice = self.chance.random()
            if dice < 0.1:
                self.finish(shop, "run")
            elif dice < 0.2:
                self.kill(shop, "run", "--full-refresh-all")
            elif dice < 0.3 and shop.released:
                self.kill(shop, "maintain", *self.chance.choice([(), ("--retain", "0")]))
            else:
                self.kill(shop, "run")

        shop.land()
        self.finish(shop, "run")
        shop.check_exact()
        self.finish(shop, "maintain", "--retain", "0")
        shop.check_exact()
        assert shop.unlogged_data_files() + shop.scraps() == []


def test_random_kills_lose_and_double_nothing(tmp_path):
    print(f"seed {SEED}")
    batches = Batches(tmp_path / "batches")
    killer = Killer()
    timed = Shop(tmp_path / "timed", batches)
    timed.land()
    killer.finish(timed, "run")

    for number in range(KILLS + 10):
        missing = KILLS - killer.kills.total()
        if missing <= 0 and all(killer.kills[phase] for phase in PHASES):
            break
        shop = Shop(tmp_path / f"shop{number}", batches)
        killer.torment(shop, min(max(missing, 5), KILLS_FOR_EACH_SHOP))
        print(f"{killer.kills.total()} kills: {dict(killer.kills)}", flush=True)
    assert killer.kills.total() >= KILLS
    assert all(killer.kills[phase] for phase in PHASES), killer.kills
