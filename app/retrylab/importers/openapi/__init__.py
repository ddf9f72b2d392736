"""OpenAPI 2.0, 3.0 and 3.1: one request for each operation."""

from retrylab.importers.openapi.operations import is_openapi, read_openapi

__all__ = ["is_openapi", "read_openapi"]
