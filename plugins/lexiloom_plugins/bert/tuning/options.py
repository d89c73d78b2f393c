"""The options of fine-tuning, and those of a tuned checkpoint."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import lexiloom as lx
from lexiloom_plugins.bert.options import Device

MaxLength = Annotated[
    int | None, lx.option("Tokens in a window. By default 512, or 384 for answers, if the checkpoint allows.", ge=8)
]
Truncate = Annotated[bool, lx.option("Read only the first window of a long text.")]
Lowercase = Annotated[bool | None, lx.option("By default, yes for a vocabulary without capitals.")]
MaxAnswer = Annotated[int | None, lx.option("The most tokens in an answer. By default it follows the data.", ge=1)]
Abstain = Annotated[
    bool | None, lx.option("Allow an empty answer. By default, yes if some questions in the data have no answer.")
]


class TuningOptions(lx.Options, frozen=True):
    start_from: Annotated[
        str | None, lx.option("A hub id, or a checkpoint's folder. By default, one for the texts' language.")
    ] = None
    revision: Annotated[str | None, lx.option("For a hub id: a branch, a tag or a commit. By default, main.")] = None
    epochs: Annotated[
        int | None, lx.option("Passes over the rows. By default, more for fewer rows.", ge=1, le=1000)
    ] = None
    lr: Annotated[
        float | None, lx.option("The highest learning rate. By default, one that suits the model.", gt=0, le=10**9)
    ] = None
    batch_size: Annotated[int, lx.option("Examples in each step.", ge=1, le=4096)] = 16
    max_length: MaxLength = None
    truncate: Truncate = False
    lowercase: Lowercase = None
    max_answer: MaxAnswer = None
    abstain: Abstain = None
    seed: Annotated[int, lx.option("On one machine's CPU, a seed repeats a run.", ge=0, le=2**63 - 1)] = 1
    device: Device = None


class PredictingOptions(lx.Options, frozen=True):
    """What `with_options` takes."""

    max_length: MaxLength = None
    truncate: Truncate = False
    lowercase: Lowercase = None
    max_answer: MaxAnswer = None
    abstain: Abstain = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: Device = None

    @classmethod
    def among(cls, tuned: Mapping[str, Any]) -> Self:
        """From the options of fine-tuning. A checkpoint reads as it did then, but on whatever device there is now."""
        kept = [field.name for field in cls.fields() if field.name in tuned and field.name != "device"]
        return cls.parse({name: tuned[name] for name in kept}, lx.FOLDER_MARK)
