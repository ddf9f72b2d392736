"""The kind of body that sends a given text unchanged."""

from retrylab.request.bodies import is_json_document
from retrylab.request.model import Body


def body_of_text(text: str, content_type: str) -> Body:
    """A JSON body escapes its variables' values, so a text that holds any stays a text."""
    is_json = "json" in content_type.lower() and "{{" not in text and is_json_document(text)
    return Body(kind="json" if is_json else "text", text=text)
