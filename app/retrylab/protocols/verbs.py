"""Telling from a remote procedure's name whether it writes."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READING_VERBS = frozenset(
    {"get", "list", "search", "find", "query", "read", "fetch", "describe", "lookup", "retrieve"}
    | {"watch", "count", "head", "show", "is", "has", "exists", "estimate", "check"}
)
# These read only when they stand alone: `ScanTicket` and `PingUser` write.
_READING_NAMES = frozenset({"scan", "ping", "health", "status", "version", "info"})
_ETHEREUM = re.compile(r"(?:eth|net|web3)_")
_ETHEREUM_READS = frozenset(
    {"call", "blockNumber", "chainId", "gasPrice", "feeHistory", "accounts", "clientVersion"}
)


@lru_cache(1024)
def procedure_writes(name: str) -> bool:
    """`GetOrder`, `orders.list` and `eth_getBalance` read. `GetOrCreateCart` writes."""
    name = re.split(r"[./:]", name)[-1]
    if prefix := _ETHEREUM.match(name):
        name = name[prefix.end() :]
        if name in _ETHEREUM_READS:
            return False
    words = [word.lower() for word in _WORD.findall(name)]
    if words[:1] in (["batch"], ["transact"]):
        del words[0]
    if not words or {"and", "or"} & set(words) or words[:2] in (["check", "in"], ["check", "out"]):
        return True
    return not (words[0] in _READING_VERBS or (len(words) == 1 and words[0] in _READING_NAMES))
