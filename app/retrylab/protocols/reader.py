"""Naming the operations of one app's traffic, by the user's rules and by what came before."""

from functools import lru_cache

from retrylab.protocols import operation_of
from retrylab.protocols.graphql import UNPLACED, GraphQlProtocol, document_hash
from retrylab.protocols.messages import HttpRequest, Operation
from retrylab.protocols.rules import NO_RULES, OperationRule, Rules
from retrylab.protocols.streams import events_operation
from retrylab.protocols.templates import PathTemplates

_MAX_REMEMBERED = 10_000


class OperationReader:
    def __init__(self, rules: Rules = NO_RULES) -> None:
        self._documents: dict[str, Operation] = {}  # by their hashes
        self._event_streams: dict[str, Operation] = {}  # by the name that a plain GET would have
        self.templates = PathTemplates()
        self.use(rules)

    def use(self, rules: Rules) -> None:
        self.rules = rules
        self._rule_for = lru_cache(4096)(rules.for_names)

    def read(self, request: HttpRequest) -> tuple[Operation, OperationRule]:
        operation = operation_of(request)
        if operation.protocol == GraphQlProtocol.name and (found := document_hash(request)):
            operation = self._placed(operation, found, request)
        operation = self._event_streams.get(operation.name, operation)
        if (name := self.templates.name_of(operation.name)) != operation.name:
            operation = operation._replace(name=name)
        return self.with_rules(operation, request)

    def with_rules(
        self, operation: Operation, request: HttpRequest
    ) -> tuple[Operation, OperationRule]:
        """A rule may also match the request's method and real path."""
        if not self.rules.operations:
            return operation, self._rule_for(())
        rule = self._rule_for((operation.name, f"{request.method} {request.path}"))
        writes = operation.writes if rule.writes is None else rule.writes
        return Operation(rule.name or operation.name, operation.protocol, writes), rule

    def saw_event_stream(self, request: HttpRequest) -> None:
        """A GET that did not ask for an event stream got one."""
        if len(self._event_streams) < _MAX_REMEMBERED:
            self._event_streams[operation_of(request).name] = events_operation(request.path)

    def _placed(self, operation: Operation, found: str, request: HttpRequest) -> Operation:
        has_text = request.method == "POST" or "query" in dict(request.parameters)
        if operation.name.startswith(UNPLACED) or not has_text:
            return self._documents.get(found, operation)
        if len(self._documents) < _MAX_REMEMBERED:
            self._documents[found] = operation
        return operation
