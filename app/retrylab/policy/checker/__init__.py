"""What is risky in a policy, what it will cost, and the policy with that put right."""

from dataclasses import dataclass
from typing import Any

from retrylab.policy.call import IDEMPOTENT_METHODS
from retrylab.policy.checker.advice import ADVICE
from retrylab.policy.checker.risks import WARNINGS
from retrylab.policy.model import Policy

RULES = WARNINGS | ADVICE


@dataclass(frozen=True, slots=True)
class PolicyFinding:
    code: str
    warns: bool  # false for lesser advice
    field: str  # its path in the policy file
    title: str
    consequence: str
    fix_label: str
    fixed: Policy

    def to_data(self) -> dict[str, Any]:
        """As in the output of `--json`."""
        return {
            "code": self.code,
            "level": "warning" if self.warns else "advice",
            "field": self.field,
            "title": self.title,
            "consequence": self.consequence,
            "fix": self.fix_label,
            "fixedPolicy": self.fixed.model_dump(mode="json"),
        }


def check(policy: Policy, method: str | None = None) -> list[PolicyFinding]:
    """Warnings first. `method` is that of the request in hand, if there is one."""
    writes = bool(method and method.strip().upper() not in IDEMPOTENT_METHODS)
    retries = bool(policy.retry.max_retries and policy.retry.lists_failures)
    return [
        PolicyFinding(
            code,
            code in WARNINGS,
            flaw.field or rule.field,
            flaw.title,
            flaw.consequence,
            flaw.fix_label,
            flaw.fixed,
        )
        for code, rule in RULES.items()
        if (retries or not rule.needs_retries)
        and (writes or not rule.needs_write)
        and (flaw := rule.find(policy))
    ]
