"""What is set in the details, for showing while they are closed."""

from retrylab.request.model import Request
from retrylab.request.urls import split_query
from retrylab.workbench.drafts.checks import checks_of
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.drafts.steps import is_refresh_step


def counts_of(draft: Draft) -> dict[str, int]:
    """How many things each tab has set."""
    step, request, tls = draft.step, draft.request, draft.request.tls
    of_tls = (not tls.verify, tls.ca_file.strip(), tls.client_cert.strip())
    of_route = (request.follow_redirects, request.proxy.kind != "system", request.http2)
    return {
        "Query": len(split_query(request.url)),
        "Headers": sum(header.in_use for header in request.headers),
        "Body": int(request.body.kind != "none"),
        "Auth": int(request.auth.kind != "none"),
        "Settings": sum(map(bool, (*of_tls, *of_route, draft.seed is not None))),
        "Capture": len(step.capture),
        "Expect": len(list(checks_of(step.expect))),
        "Step": sum(map(bool, (step.conditions, step.policy, is_refresh_step(draft)))),
    }


def cautions_of(request: Request) -> list[str]:
    """What must never be on without the user's knowing."""
    on = {"Certificate not checked": not request.tls.verify, "Proxy": request.proxy.kind == "named"}
    return [caution for caution, is_on in on.items() if is_on]
