"""Explore on shoppers with one planted bug each, and on their fixed twins.

Run: python tests/benchmarks/explore_accuracy.py [LIBRARY...]
It needs `.ci/toolchains libraries chromium`.

Each library gets two of the bugs, in turn. The shop's own counts confirm each duplicate.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries.shoppers import LIBRARIES, Habits, open_shop, python, shopper
from support.proxied import RETRYLAB

PATIENCE_MS = 4000
SOUND = Habits(attempts=2, wait_ms=1100, timeout_ms=1500, keyed=True)
# Each bug, and the other findings that are also true of an app that has it.
BUGS = {
    "duplicate-write": (SOUND._replace(keyed=False), set()),
    "retry-storm": (SOUND._replace(attempts=15, wait_ms=30, growth=1), {"ignores-retry-after"}),
    "no-timeout": (SOUND._replace(timeout_ms=600_000), set()),
    "no-recovery": (SOUND._replace(attempts=1), set()),
    "lost-write": (SOUND._replace(hides=True), set()),
    "ignores-retry-after": (SOUND._replace(wait_ms=200), set()),
}


def explore(library, command):
    with open_shop() as shop:
        options = ["--json", "--patience", str(PATIENCE_MS), "--upstream", shop.url_for(library)]
        done = subprocess.run([*RETRYLAB, "explore", *options, "--", *command], capture_output=True)
        assert done.returncode in (0, 1), done.stderr.decode()
        return json.loads(done.stdout), shop.truth


def judge(case):
    library, bug = case
    habits, also_true = BUGS.get(bug, (SOUND, set()))
    command = python("ordinary.py") if library == "ordinary" else shopper(library, habits)
    found, truth = explore(library, command)
    codes = {each["code"] for each in found["findings"]}
    false = codes - also_true - {bug}
    if bug == "duplicate-write" and truth["orders"] <= found["runs"]:
        false |= codes & {bug}
    unclear = [
        r
        for row in found["operations"]
        for r in row["results"].values()
        if r not in ("ok", "finding")
    ]
    print(
        f"{library:14} {bug or 'twin':20} {found['runs']:3} runs",
        *sorted(codes),
        *unclear,
        flush=True,
    )
    for each in found["findings"]:
        if each["code"] in false:
            print("   FALSE:", each["summary"], each["faults"], flush=True)
    return bug in codes, len(false)


def main():
    bugs = cycle(BUGS)
    cases = [(name, bug) for name in LIBRARIES for bug in (next(bugs), next(bugs), None)]
    cases = [e for e in (*cases, ("ordinary", None)) if e[0] in sys.argv[1:] or not sys.argv[1:]]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(judge, cases))
    planted = [found for (_, bug), (found, _) in zip(cases, results, strict=True) if bug]
    print(f"Found {sum(planted)} of {len(planted)} planted bugs.")
    print(f"False findings, with {len(cases) - len(planted)} twins: {sum(n for _, n in results)}.")


if __name__ == "__main__":
    main()
