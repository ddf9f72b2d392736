"""How often an audit with --expect is wrong, over seeded random policies on a virtual clock."""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support.virtual_app import round_trip

if __name__ == "__main__":
    first, count = (int(each) for each in (sys.argv[1:] or (0, 2000)))
    false_alarms, tried, found, named = [], Counter(), Counter(), Counter()
    for seed in range(first, first + count):
        with_truth, path, with_change = round_trip(seed)
        false_alarms += [(seed, with_truth)] if with_truth else []
        if path:
            tried[path] += 1
            found[path] += bool(with_change)
            named[path] += path in (each.field for each in with_change)
    print(f"true policy: a difference in {len(false_alarms)} of {count}", *false_alarms, sep="\n")
    print(f"one field changed: found in {found.total()} of {tried.total()}")
    print(f"that very field named: {named.total()}")
    for path in sorted(tried):
        print(f"  {path}: found {found[path]}, named {named[path]}, of {tried[path]}")
