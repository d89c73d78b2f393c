"""Any model that transformers has, on any device, in padded batches."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import logging

import lexiloom as lx
from lexiloom.kernels import ForkSafeLock
from lexiloom.training import Tensor, limited_threads, survive_fork, torch_threads
from lexiloom_plugins.bert.inputs import Row, TaskHead
from lexiloom_plugins.bert.weights import Weights

# The tests show that padding leaves these models' vectors alone. Others, such as FNet and ConvBERT, mix it in.
IGNORE_PADDING = {
    *("bert", "roberta", "xlm-roberta", "camembert", "distilbert", "albert", "electra", "mpnet", "ernie", "roformer"),
    *("deberta", "deberta-v2", "modernbert", "megatron-bert", "t5", "mt5"),
    *("gpt2", "gpt_neo", "gpt_neox", "opt", "llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text"),
}

_settings_in_use = ForkSafeLock(reentrant=True)


class PaddedNetwork:
    def __init__(
        self, weights: Weights, mix: Mapping[int, float], bfloat16: bool, device: Any, head: TaskHead | None = None
    ) -> None:
        checkpoint = weights.checkpoint
        if head is None:
            auto_class = "AutoModelForTextEncoding" if checkpoint.is_t5 else "AutoModel"
            self._model = load_for_inference(weights, auto_class, device, "layers", optional="pooler.")
        else:
            self._model = load_for_inference(weights, head.auto_class, device, f"{head.ending} head")
        self._head = head
        self._weights = weights
        self._with_heads: dict[str, Any] = {}
        self._depth = checkpoint.depth
        self.mixes_lengths = checkpoint.config["model_type"] in IGNORE_PADDING
        self._mix = mix
        self.precision = "bfloat16" if bfloat16 else "float32"
        self.batch_tokens = 1024 if device.type == "cpu" else 16384

    def run(self, batches: Sequence[Sequence[Row]]) -> Iterator[lx.Floats]:
        """For each batch, the mix of layers, with a vector for each token of each row; or the head's logits."""
        survive_fork()
        threads = torch_threads()
        # A batch for each core beats all the cores on one batch, where they wait for each other after every step.
        side_by_side = self._model.device.type == "cpu" and 1 < threads <= len(batches)

        def run_one(rows: Sequence[Row]) -> lx.Floats:
            with limited_threads(1 if side_by_side else threads), torch.inference_mode():
                return _as_array(self._forward(rows))

        return lx.threaded_map(run_one, batches, threads if side_by_side else 1)

    def token_rows(self, ids: lx.Longs) -> lx.Floats:
        """What the input layer makes of these tokens, with any scale that it applies."""
        with torch.inference_mode():
            return _as_array(self._model.get_input_embeddings()(torch.from_numpy(ids).to(self._model.device)))

    def mask_logits(self, row: Row) -> lx.Floats:
        return self._logits("AutoModelForMaskedLM", "fill-mask head", row)[row.own]

    def next_sentence_logits(self, row: Row) -> lx.Floats:
        return self._logits("AutoModelForNextSentencePrediction", "next-sentence head", row)

    def _logits(self, auto_class: str, head: str, row: Row) -> lx.Floats:
        """The heads always run in float32."""
        survive_fork()
        if auto_class not in self._with_heads:
            self._with_heads[auto_class] = load_for_inference(self._weights, auto_class, self._model.device, head)
        model = self._with_heads[auto_class]
        with limited_threads(), torch.inference_mode():
            return _as_array(model(**model_inputs(model, [row])).logits[0])

    def _forward(self, rows: Sequence[Row]) -> Tensor:
        with torch.autocast(self._model.device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
            if self._head is not None:
                return task_logits(self._model, self._head, rows).float()
            inputs = model_inputs(self._model, rows)
            output = self._model(**inputs, output_hidden_states=set(self._mix) != {self._depth})
        # Some models apply a final norm that the last of their hidden_states lacks.
        layers = dict(enumerate(output.hidden_states or ())) | {self._depth: output.last_hidden_state}
        mixed: Tensor = sum(layers[number].float() * weight for number, weight in self._mix.items())
        return mixed[inputs["attention_mask"] > 0]


def _as_array(tensor: Tensor) -> lx.Floats:
    array: lx.Floats = tensor.cpu().numpy()
    return array


def model_inputs(model: Any, rows: Sequence[Row]) -> dict[str, Tensor]:
    def padded(parts: list[Any], value: int = 0) -> Tensor:
        return pad_sequence(list(map(torch.as_tensor, parts)), True, value).to(model.device)

    inputs = {
        "input_ids": padded([row.ids for row in rows], getattr(model.config, "pad_token_id", None) or 0),
        "attention_mask": padded([[1] * len(row.ids) for row in rows]),
    }
    if (
        getattr(model.config, "type_vocab_size", 0) > 1
        and "token_type_ids" in inspect.signature(model.forward).parameters
    ):
        inputs["token_type_ids"] = padded([row.segments for row in rows])
    return inputs


def task_logits(model: Any, head: TaskHead, rows: Sequence[Row]) -> Tensor:
    """A line of logits for each row, or for each token of each row. An answer's are those of its start and its end."""
    inputs = model_inputs(model, rows)
    if head.ending == "ForMultipleChoice":  # Each row goes in as a question that has one ending.
        inputs = {name: tensor[:, None] for name, tensor in inputs.items()}
    output = model(**inputs)
    logits = output.logits if "logits" in output else torch.stack([output.start_logits, output.end_logits], -1)
    return logits[inputs["attention_mask"] > 0] if head.per_token else logits


def load_for_inference(weights: Weights, auto_class: str, device: Any, needed: str, optional: str = "\0") -> Any:
    """Only tensors whose names start with `optional` may be missing: transformers would make the others up."""
    model, missing = load(weights, auto_class, needed)
    if lacking := sorted(name for name in missing if not name.startswith(optional)):
        raise lx.InputError(f"{weights.checkpoint.name} has no {needed}: its weights lack {lacking[0]}.")
    if weights.has_added:
        # Only the input gains rows: an added token is not trained, and so is never predicted. The layer itself stays,
        # since some, such as Gemma's, scale what they look up.
        model.get_input_embeddings().weight = torch.nn.Parameter(
            torch.from_numpy(weights.token_table), requires_grad=False
        )
    return model.to(device).eval()


def load(weights: Weights, model_class: str, needed: str, **settings: Any) -> tuple[Any, set[str]]:
    """The checkpoint as a class of transformers, under other `settings`, and the names of the tensors it lacks."""
    checkpoint = weights.checkpoint
    weights.check_unchanged()
    try:
        with quietly():
            model, outcome = getattr(transformers, model_class).from_pretrained(
                checkpoint.folder,
                dtype=torch.float32,
                use_safetensors=checkpoint.weight_files[0].suffix == ".safetensors",
                weights_only=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
                **settings,
            )
    except (ValueError, OSError, RuntimeError) as error:
        reason = "it would run code of its own" if "auto_map" in checkpoint.config else str(error).splitlines()[0][:200]
        raise lx.InputError(f"{checkpoint.name} has no {needed} that lexiloom can load: {reason}") from error
    return model, {*outcome["missing_keys"], *(name for name, *_ in outcome["mismatched_keys"])}


@contextmanager
def quietly() -> Iterator[None]:
    """transformers prints bars and reports, and tqdm's lock fails inside a terminal UI. All is put back afterwards."""
    with _settings_in_use, torch.random.fork_rng(devices=[]):
        verbosity = logging.get_verbosity()
        hook = logging.set_tqdm_hook(lambda _, arguments, keywords: logging.EmptyTqdm(*arguments, **keywords))
        logging.set_verbosity_error()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)
