"""Play random faults on several installations side by side, and print the counts."""

import argparse
import random
import statistics
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.chaos.disk import CannotMount, SmallDisk
from tests.chaos.faults import FAULTS, fill_disk
from tests.chaos.rig import LONG_STOP_SECONDS, Rig

RESUME_SECONDS = 30


def play(faults, seed):
    chance, resumed = random.Random(seed), []
    with Rig() as rig:
        for fault in faults:
            try:
                resumed.append((fault.__name__, rig.play(fault, chance)))
            except TimeoutError:
                for name in rig.stack.processes:
                    print(f"--- {name} after {fault.__name__}\n{rig.stack.log(name)[-4000:]}")
                raise
            print(f"{fault.__name__}: resumed after {resumed[-1][1]:.1f} s", flush=True)
        return resumed, rig.count_mail(), rig.stops


def playable(names):
    faults = [fault for fault in FAULTS if not names or fault.__name__ in names]
    try:
        with SmallDisk(megabytes=1):
            return faults
    except CannotMount as reason:
        print(f"Left out: {reason}.")
        return [fault for fault in faults if fault is not fill_disk]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--installations", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=[fault.__name__ for fault in FAULTS])
    options = parser.parse_args()
    drawn = random.Random(options.seed).choices(playable(options.only), k=options.faults)
    shares = [drawn[first :: options.installations] for first in range(options.installations)]
    seconds, mail, stops = defaultdict(list), Counter(), Counter()
    with ThreadPoolExecutor(len(shares)) as threads:
        for resumed, counted, stopped in threads.map(
            play, shares, range(options.seed, sys.maxsize)
        ):
            mail.update(counted)
            stops.update(stopped)
            for name, after in resumed:
                seconds[name].append(after)

    print("\n| Fault | Times | Resumed after, median | Longest |\n|---|---|---|---|")
    for name, values in sorted(seconds.items()):
        figures = f"{len(values)} | {statistics.median(values):.1f} s | {max(values):.1f} s"
        print(f"| {name.replace('_', ' ')} | {figures} |")
    print("\nMail:", ", ".join(f"{count} {what}" for what, count in mail.items()))
    print(
        f"Stops of over {LONG_STOP_SECONDS} s: {stops['long']}, of which {stops['silent']} silent"
    )
    was_slow = max(map(max, seconds.values())) > RESUME_SECONDS
    return bool(mail["lost"] or mail["false"] or stops["silent"] or was_slow)


if __name__ == "__main__":
    sys.exit(main())
