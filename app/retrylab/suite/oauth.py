"""OAuth 2 (RFC 6749) as ready-made steps. Name either in a test's `refresh` to renew its token."""

from retrylab.request.model import Auth, Body, Pair, Part, Request
from retrylab.request.variables import reference
from retrylab.suite.steps import Capture, FlowStep, StepExpectations

ACCESS_TOKEN = "accessToken"
REFRESH_TOKEN = "refreshToken"


def client_credentials_step(
    token_url: str = "{{tokenUrl}}",
    client_id: str = "{{clientId}}",
    client_secret: str = "{{clientSecret}}",
    scope: str = "",
    *,
    credentials_in_body: bool = False,
) -> FlowStep:
    """Captures {{accessToken}}."""
    fields = [
        Part(name="grant_type", value="client_credentials"),
        *([Part(name="scope", value=scope)] if scope else []),
    ]
    request = _token_request(token_url, fields, client_id, client_secret, credentials_in_body)
    return FlowStep(
        name="Get a token",
        request=request,
        capture={ACCESS_TOKEN: Capture(json_path="$.access_token")},
        expect=StepExpectations(status=(200,)),
    )


def refresh_token_step(
    token_url: str = "{{tokenUrl}}",
    client_id: str = "{{clientId}}",
    client_secret: str = "{{clientSecret}}",
    *,
    credentials_in_body: bool = False,
) -> FlowStep:
    """Trades {{refreshToken}} for {{accessToken}}, and keeps a new refresh token if one comes."""
    fields = [
        Part(name="grant_type", value="refresh_token"),
        Part(name="refresh_token", value=reference(REFRESH_TOKEN)),
    ]
    request = _token_request(token_url, fields, client_id, client_secret, credentials_in_body)
    return FlowStep(
        name="Refresh the token",
        request=request,
        capture={
            ACCESS_TOKEN: Capture(json_path="$.access_token"),
            REFRESH_TOKEN: Capture(json_path="$.refresh_token", optional=True),
        },
        expect=StepExpectations(status=(200,)),
    )


def _token_request(
    url: str, fields: list[Part], client_id: str, client_secret: str, in_body: bool
) -> Request:
    auth = Auth()
    if client_secret and not in_body:
        auth = Auth(kind="basic", username=client_id, password=client_secret)
    else:
        fields = [*fields, Part(name="client_id", value=client_id)]
        fields += [Part(name="client_secret", value=client_secret)] if client_secret else []
    return Request(
        method="POST",
        url=url,
        headers=(Pair("Accept", "application/json"),),
        body=Body(kind="form", parts=tuple(fields)),
        auth=auth,
    )
