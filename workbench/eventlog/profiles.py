"""A log's resource profiles, as a scenario names them and as the driver held them."""

from sparksim.eventlog.recording import LogProfile, Recording
from sparksim.policies import ResourceProfileManager, SparkConf
from sparksim.policies.resources import CORES


def profile_name(number: int) -> str | None:
    return f"profile-{number}" if number else None


def declared_profiles(log: Recording) -> dict[str, LogProfile]:
    """One that had executors of its own says how large they are, so that it keeps to them with fixed executors too."""
    cores = {each.profile: {CORES: each.cores} for each in log.executors.values() if each.cores}
    return {
        profile_name(number) or "": profile._replace(executor=cores.get(number, {}) | profile.executor)
        for number, profile in log.profiles.items()
    }


class LoggedProfiles(ResourceProfileManager):
    """Its own ids run from 1, as a scenario's do. `number` gives the one for an id in the log."""

    def __init__(self, log: Recording, conf: SparkConf) -> None:
        super().__init__(conf, declared_profiles(log))

    def number(self, logged: int) -> int:
        return self.id_of(profile_name(logged))
