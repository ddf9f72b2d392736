"""Adding a ready-made OAuth 2 step to the open test."""

from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.request.variables import REFERENCE, reference
from retrylab.suite import oauth
from retrylab.workbench.drafts.steps import with_token_step
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.variables import names_in_use, with_secret


class OAuthClient(NamedTuple):
    token_url: str
    client_id: str
    client_secret: str = ""
    scope: str = ""
    refresh_token: str | None = None
    """None chooses the client credentials grant."""
    in_body: bool = False


def add_oauth_step(bench: Workbench, client: OAuthClient) -> None:
    url, client_id = client.token_url.strip(), client.client_id.strip()
    for field, text in (("token_url", url), ("client_id", client_id)):
        if not text:
            raise InputError("is needed", field)
    draft, secret = bench.draft, client.client_secret.strip()
    if not REFERENCE.fullmatch(secret) and (secret or client.refresh_token is None):
        draft, secret = with_secret(bench, draft, "clientSecret", secret), reference("clientSecret")
    if client.refresh_token is None:
        scope = client.scope.strip()
        step = oauth.client_credentials_step(
            url, client_id, secret, scope, credentials_in_body=client.in_body
        )
    else:
        step = oauth.refresh_token_step(url, client_id, secret, credentials_in_body=client.in_body)
        if client.refresh_token.strip() or oauth.REFRESH_TOKEN not in names_in_use(draft):
            draft = with_secret(bench, draft, oauth.REFRESH_TOKEN, client.refresh_token.strip())
    bench.apply(with_token_step(draft, step))
