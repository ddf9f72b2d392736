"""The network profiles that the user has saved."""

from typing import Literal

from retrylab.formats.document import Document
from retrylab.formats.home import home
from retrylab.network.profiles import Profile


class SavedProfiles(Document):
    format: Literal["retrylab.profiles"] = "retrylab.profiles"
    version: Literal[1] = 1
    profiles: tuple[Profile, ...] = ()


def saved_profiles() -> tuple[Profile, ...]:
    path = home() / "profiles.json"
    return SavedProfiles.load(path).profiles if path.exists() else ()


def replace_profile(name: str, *replacements: Profile) -> None:
    """A damaged file raises InputError before anything is written over it."""
    others = (profile for profile in saved_profiles() if profile.name != name)
    SavedProfiles(profiles=(*others, *replacements)).save(home() / "profiles.json")
