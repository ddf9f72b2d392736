"""The example tests that ship with RetryLab. They run against the sandbox."""

from retrylab.formats.bundled import BundledDocuments
from retrylab.suite.model import TestFile

EXAMPLES = BundledDocuments("examples", TestFile)
