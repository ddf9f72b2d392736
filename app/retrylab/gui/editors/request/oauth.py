"""Adding a ready-made OAuth 2 step."""

from PySide6.QtWidgets import QWidget

from retrylab.gui.editors.request.inputs import SecretInput
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.dialogs import submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, text_field
from retrylab.workbench.editing.oauth import OAuthClient, add_oauth_step

CLIENT_CREDENTIALS, REFRESH_TOKEN = GRANTS = (
    "OAuth 2 client credentials",
    "OAuth 2 refresh token",
)
HELP = (
    "The new step gets a token as {{accessToken}}, and runs again whenever another step gets a "
    "401. Secrets are kept until the window closes, and are never saved."
)


async def add_token_step(parent: QWidget, workbench: QtWorkbench, grant: str) -> None:
    form = Form()
    form.add("token_url", "Token URL", text_field("https://login.example.com/oauth/token"))
    form.add("client_id", "Client ID", text_field())
    if grant == CLIENT_CREDENTIALS:
        form.add("client_secret", "Client secret", SecretInput("Client secret", "Ask at Send"))
        form.add("scope", "Scope", text_field("Optional"))
    else:
        form.add("client_secret", "Client secret", SecretInput("Client secret", "None"))
        hint = "Ask at Send, unless a step captures it"
        form.add("refresh_token", "Refresh token", SecretInput("Refresh token", hint))
    places = [(False, "The Authorization header"), (True, "The body")]
    form.add("in_body", "Client is sent in", Choice(places), "Where the client’s ID and secret go.")
    await submit(
        parent,
        grant,
        HELP,
        form,
        "Add the step",
        lambda values: add_oauth_step(workbench, OAuthClient(**values)),
    )
