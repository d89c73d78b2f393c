"""The head for each task: its class in transformers, and its tensors in the checkpoints that run packed."""

from typing import Literal, NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.inputs import TaskHead
from lexiloom_plugins.bert.weights import Weights

_SEQUENCE = TaskHead("AutoModelForSequenceClassification", per_token=False)
HEADS: dict[lx.PredictionTask, TaskHead] = {
    "classification": _SEQUENCE,
    "multilabel": _SEQUENCE,
    "regression": _SEQUENCE,
    "tagging": TaskHead("AutoModelForTokenClassification", per_token=True),
    "answering": TaskHead("AutoModelForQuestionAnswering", per_token=True),
    "choice": TaskHead("AutoModelForMultipleChoice", per_token=False),
}
PROBLEM_TYPES = {
    "classification": "single_label_classification",
    "multilabel": "multi_label_classification",
    "regression": "regression",
}


def tuned_task(checkpoint: Checkpoint) -> lx.PredictionTask | None:
    """The task that its config.json says the checkpoint has a head for."""
    classes = map(str, checkpoint.config.get("architectures") or [])
    task = next((task for name in classes for task, head in HEADS.items() if name.endswith(head.ending)), None)
    if task != "classification":
        return task
    problem = checkpoint.config.get("problem_type")
    if problem == PROBLEM_TYPES["multilabel"]:
        return "multilabel"
    return "regression" if problem == PROBLEM_TYPES["regression"] or len(output_names(checkpoint)) == 1 else task


def output_names(checkpoint: Checkpoint) -> list[str]:
    """The labels or tags, in the order of the logits. transformers leaves them out where they are its defaults."""
    names, count = checkpoint.config.get("id2label"), checkpoint.config.get("num_labels", 2)
    try:
        return [str(names[str(at)]) for at in range(len(names))] if names else [f"LABEL_{at}" for at in range(count)]
    except KeyError, TypeError:
        raise lx.InputError(f"The config.json of {checkpoint.name} does not number its labels from 0.") from None


class Layout(NamedTuple):
    """logits = output(activation(dense(x))), or output(x) where there is no dense layer."""

    output: str
    dense: str | None = None
    activation: Literal["tanh", "relu"] = "tanh"


def head_layout(checkpoint: Checkpoint, task: lx.PredictionTask) -> Layout:
    family = checkpoint.config["model_type"]
    if HEADS[task].per_token:
        return Layout("qa_outputs" if task == "answering" else "classifier")
    if family == "distilbert":
        return Layout("classifier", "pre_classifier", "relu")
    if family == "bert" or task == "choice":
        return Layout("classifier", "pooler.dense")
    return Layout("classifier.out_proj", "classifier.dense")


class PackedHead:
    """Turns the packed network's vectors into logits."""

    def __init__(self, weights: Weights, task: lx.PredictionTask, outputs: int) -> None:
        self._layout = layout = head_layout(weights.checkpoint, task)
        dim = weights.checkpoint.dim
        self._layers = {
            name: (weights.shaped(f"{name}.weight", size, dim).copy(), weights.shaped(f"{name}.bias", size).copy())
            for name, size in [(layout.dense, dim), (layout.output, outputs)]
            if name
        }

    def __call__(self, x: lx.Floats) -> lx.Floats:
        if self._layout.dense:
            x = self._linear(self._layout.dense, x)
            x = np.tanh(x) if self._layout.activation == "tanh" else np.maximum(x, 0)
        return self._linear(self._layout.output, x)

    def _linear(self, name: str, x: lx.Floats) -> lx.Floats:
        """einsum stays on this thread, where BLAS would wake threads that compete with the network's."""
        weight, bias = self._layers[name]
        result: lx.Floats = np.einsum("ti,oi->to", x, weight) + bias
        return result
