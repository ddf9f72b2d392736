"""Keeping credentials out of everything that is shown, recorded or saved."""

from retrylab.masking.fields import marks_credential
from retrylab.masking.learning import DISTINCTIVE_LENGTH
from retrylab.masking.masker import Masker
from retrylab.masking.names import is_credential, is_credential_parameter
from retrylab.masking.spans import ANY_MASK, MASK, is_masked

__all__ = [
    "ANY_MASK",
    "DISTINCTIVE_LENGTH",
    "MASK",
    "Masker",
    "is_credential",
    "is_credential_parameter",
    "is_masked",
    "marks_credential",
]
