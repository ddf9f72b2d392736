"""Keeping credentials out of everything that is shown, recorded or saved."""

from retrylab.masking.fields import marks_credential
from retrylab.masking.learning import DISTINCTIVE_LENGTH, MASK
from retrylab.masking.masker import Masker
from retrylab.masking.names import is_credential, is_credential_parameter

__all__ = [
    "DISTINCTIVE_LENGTH",
    "MASK",
    "Masker",
    "is_credential",
    "is_credential_parameter",
    "marks_credential",
]
