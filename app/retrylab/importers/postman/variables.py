"""The variables of a collection or an environment."""

from retrylab.importers.collection import VariableSet
from retrylab.importers.names import renaming_note, variable_name
from retrylab.importers.postman.templates import template_of
from retrylab.importers.source import rows_of, text_of


def postman_variables(rows: object) -> VariableSet:
    variables = VariableSet()
    for row in rows_of(rows):
        name = text_of(row.get("key") or row.get("id"))
        if name and not row.get("disabled") and row.get("enabled") is not False:
            variables.values[variable_name(name)] = template_of(text_of(row.get("value")), {})
            variables.left_out += renaming_note(name)
            if row.get("type") == "secret":
                variables.secret_names.add(variable_name(name))
    return variables
