"""Tiny random checkpoints with a task's head, for the tests of fine-tuning."""

import shutil

import torch
import transformers

from lexiloom_plugins.bert.tuning.heads import HEADS, PROBLEM_TYPES
from tests.support import BERT_WORDS

OUTPUTS = {
    "classification": ["a", "b", "c"],
    "multilabel": ["a", "b", "c"],
    "regression": ["score"],
    "tagging": ["O", "B-x", "I-x", "B-y", "I-y"],
}
_DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "attention_dropout")
_SETTINGS = {
    "vocab_size": len(BERT_WORDS),
    "pad_token_id": 0,
    "max_position_embeddings": 33,
    "hidden_size": 16,
    "embedding_size": 16,
    "intermediate_size": 24,
    "hidden_dim": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    **dict.fromkeys([*_DROPOUTS, "seq_classif_dropout", "qa_dropout", "summary_last_dropout"], 0.0),
}


def save_tuned(kind, task, folder, tiny_bert, **settings):
    """It has no dropout. Returns transformers' model."""
    if task in OUTPUTS:
        settings = {"id2label": dict(enumerate(OUTPUTS[task])), "problem_type": PROBLEM_TYPES.get(task)} | settings
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **_SETTINGS | settings)
    model = getattr(transformers, HEADS[task].auto_class).from_config(config).eval()
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(tiny_bert / name, folder)
    return model


def inputs_for(model, folder, *texts, **options):
    """What transformers' tokenizer gives, without the segments for a model that has none."""
    segments = model.config.model_type != "distilbert"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer(*texts, return_tensors="pt", padding=True, return_token_type_ids=segments, **options)
