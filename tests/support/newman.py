"""Postman's own runner, which .ci/toolchains installs."""

from conformance.toolchains import CACHE

NEWMAN = CACHE / "newman" / "node_modules" / "newman" / "bin" / "newman.js"


def newman_command(collection, *options):
    return ["node", str(NEWMAN), "run", str(collection), *map(str, options)]
