"""Making the embedder that a spec describes."""

from lexiloom.base.errors import PluginError, SpecError
from lexiloom.plugins.options import Options
from lexiloom.plugins.registry import Registry, blaming
from lexiloom.tokens.syntax import Call
from lexiloom.vectors.embedder import Embedder, TextEmbedder


def create_embedder(call: Call, plugins: Registry) -> Embedder:
    spec = plugins.embedder(call.name)
    if spec.create is None:
        raise SpecError(f"{call.name} has no ready model. Train one, and give the path of its file.")
    options = (spec.options or Options).parse(call.options, call.name)
    with blaming(call.name):
        made = spec.create(options)
    if not isinstance(made, Embedder):
        raise PluginError(f"The embedder {call.name} must have dim, embed and fingerprint; see lx.TextEmbedder.")
    if isinstance(made, TextEmbedder):
        made.spec, made.version = str(Call(call.name, options.changed())), plugins.plugin_of(spec).version
    return made
