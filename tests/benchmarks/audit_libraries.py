"""An audit of a write through each real library, held to what the shop saw.

Run: python tests/benchmarks/audit_libraries.py [LIBRARY...]
It needs `.ci/toolchains libraries chromium`.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries.audits import audit, wrong_statements
from libraries.shoppers import LIBRARIES


def judge(library):
    observed, retries, orders = audit(library)
    wrong = wrong_statements(library, observed, retries, orders)
    known = {name: value for name, value in observed.items() if value is not None}
    print(library, f"WRONG: {wrong} ({retries} retries)" * bool(wrong), known, flush=True)
    return not wrong


if __name__ == "__main__":
    with ThreadPoolExecutor(3) as threads:
        right = list(threads.map(judge, sys.argv[1:] or LIBRARIES))
    print(f"No wrong statement for {sum(right)} of {len(right)} libraries.")
