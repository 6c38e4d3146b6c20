"""An RDD's `cut`: the rule by which Spark chose its partitions, and so would choose them again."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sparksim.policies import SettingError, SparkConf, settings
from sparksim.policies.conf import Setting
from sparksim.scenario.shapes import FIRST_ERROR, as_list, choice
from sparksim.scenario.values import Bytes, Count, Counts, Name, Positive, Problem, Section, SettingValue

Rule = Literal["files", "blocks", "parallelism", "parents", "shuffle"]
Sides = Literal["left", "right", "both"]

_READS: dict[Rule, tuple[Setting[Any], ...]] = {
    "files": (
        settings.DEFAULT_PARALLELISM,
        settings.MAX_PARTITION_BYTES,
        settings.OPEN_COST,
        settings.MIN_FILE_PARTITIONS,
    ),
    "blocks": (),
    "parallelism": (settings.DEFAULT_PARALLELISM,),
    "parents": (settings.DEFAULT_PARALLELISM,),
    "shuffle": (settings.SHUFFLE_PARTITIONS,),
}
_ADAPTIVE_READS = (settings.DEFAULT_PARALLELISM, *settings.ADAPTIVE_SETTINGS)
CUT_SETTINGS = {setting.key: setting for reads in (*_READS.values(), _ADAPTIVE_READS) for setting in reads}
_ONLY_FOR = {"files": "files", "size": "files", "splittable": "files", "adapted": "shuffle"}


class Cut(Section):
    """The rule that gave an RDD its partitions. A what-if applies it again."""

    by: Annotated[Rule, choice(*_READS)]
    conf: Annotated[dict[Name, SettingValue], FIRST_ERROR] = Field(
        default_factory=dict, description="The settings of its own query, where they are not the scenario's."
    )
    cores: Count | None = Field(default=None, description="The cores that Spark had then. By default, the cluster's.")
    files: Counts = Field(default=(1,), description="How many it reads. A union of scans has a number for each.")
    size: Annotated[
        tuple[Bytes, ...], FIRST_ERROR, BeforeValidator(as_list, json_schema_input_type=Bytes | tuple[Bytes, ...])
    ] = Field(default=(), description="The bytes of all those files, for each scan.")
    splittable: bool = Field(default=True, description="One file can be read by several tasks.")
    adapted: bool = Field(default=False, description="Its partitions are those that adaptive execution made.")
    join: Annotated[Sides, choice("left", "right", "both")] | None = Field(
        default=None, description="The sides on which adaptive execution may split a skewed partition."
    )
    pieces: Annotated[dict[Count, Positive], FIRST_ERROR] = Field(
        default_factory=dict, description="For each partition that it did split: the first piece, and how many."
    )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        for key, rule in _ONLY_FOR.items():
            if self.by != rule and getattr(self, key) != Cut.model_fields[key].default:
                raise Problem(f"this is only for `by: {rule}`; remove it", key)
        if self.by == "files" and not (len(self.size) == len(self.files) > 0 and all(self.size + self.files)):
            raise Problem("give each scan a `size` and a number of `files`, both above 0")
        if (self.join or self.pieces) and not self.adapted:
            raise Problem("only adaptive execution splits a join; add `adapted: true`", "adapted")
        for key, text in self.conf.items():
            if key not in self.reads:
                raise Problem(f"this rule reads only {', '.join(self.reads) or 'the input'}", "conf", key)
            try:
                SparkConf({key: text}).get(CUT_SETTINGS[key])
            except SettingError as error:
                raise Problem(error.problem, "conf", key) from None
        return self

    @property
    def reads(self) -> list[str]:
        """The keys of the settings that bear on it."""
        return [setting.key for setting in _READS[self.by] + _ADAPTIVE_READS * self.adapted]
