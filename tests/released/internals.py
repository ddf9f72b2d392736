"""The only internal names that these tests use. When a module moves, change only this file."""

from retrylab.cli.commands import app
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.request.environments import Environments
from retrylab.sandbox.server import Sandbox
from retrylab.suite.model import TestFile
from retrylab.workbench.editing.state import State
from retrylab.workbench.stored.compare_settings import CompareSettings
from retrylab.workbench.stored.history import History, RunSummary
from retrylab.workbench.stored.known_files import KnownFiles
from retrylab.workbench.stored.libraries import POLICY_LIBRARY, SCENARIO_LIBRARY, PolicyFiles
from retrylab.workbench.stored.profiles import SavedProfiles
from retrylab.workbench.stored.proxy_choices import ProxyChoices

__all__ = ["DOCUMENTS", "POLICY_LIBRARY", "SCENARIO_LIBRARY", "History", "Sandbox", "app"]

# The class that loads and saves each value of a file's `format`.
DOCUMENTS = {
    "retrylab.compare": CompareSettings,
    "retrylab.environments": Environments,
    "retrylab.known-files": KnownFiles,
    "retrylab.policy-files": PolicyFiles,
    "retrylab.proxy-choices": ProxyChoices,
    "retrylab.policy": Policy,
    "retrylab.profiles": SavedProfiles,
    "retrylab.run": Run,
    "retrylab.scenario": Scenario,
    "retrylab.state": State,
    "retrylab.summary": RunSummary,
    "retrylab.test": TestFile,
}
