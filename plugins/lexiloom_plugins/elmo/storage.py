"""A model's folder: AllenNLP's options.json and HDF5 weights, and for our own models a tokenizer and a history."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import msgspec
import numpy as np

import lexiloom as lx
from lexiloom_plugins.elmo.architecture import Architecture

_OPTIONS, _WEIGHTS, _TOKENIZER = "options.json", "weights.hdf5", "tokenizer.loom"
_MOST_COMPRESSION = 20  # Real weights hardly compress. Past this, a small file could claim any amount of memory.


class History(msgspec.Struct):
    training: lx.Training | None = None
    report: lx.Report = lx.Report()


class Stored(NamedTuple):
    architecture: Architecture
    weights: dict[str, lx.Floats]
    tokenizer: lx.Tokenizer | None
    history: History


def read_model(name: str) -> Stored:
    path = Path(os.path.expanduser(name))
    if not path.exists():
        raise lx.InputError(f"There is no folder {name!r}. An ELMo model is a folder with options.json and a .hdf5.")
    file = _weights_in(path) if path.is_dir() else path
    options = _options_for(file)
    architecture = _read_json(options, Architecture)
    tokenizer, history = file.with_name(_TOKENIZER), file.with_name(lx.FOLDER_MARK)
    is_ours = history.is_file()
    return Stored(
        architecture,
        _read_weights(file, architecture, options.name),
        lx.tokenizer(tokenizer) if is_ours or tokenizer.is_file() else None,
        _read_json(history, History) if is_ours else History(),
    )


def check_output(path: lx.StrPath) -> None:
    """Saving leaves a folder's other files, and `lx.load` would go on opening the checkpoint that they make."""
    if Path(os.path.expanduser(path), "config.json").exists():
        raise lx.OutputError(f"Cannot write the folder {path}: it holds another kind of model. Give a new name.")


def write_model(path: lx.StrPath, model: Stored, tokenizer: lx.Tokenizer) -> None:
    check_output(path)
    with lx.replacing_folder(path) as scratch:
        with h5py.File(scratch / _WEIGHTS, "w", locking=False) as file:
            for name, array in _datasets(model.weights):
                file.create_dataset(name, data=array, fletcher32=True)
        (scratch / _OPTIONS).write_bytes(msgspec.json.format(msgspec.json.encode(model.architecture)))
        tokenizer.save(scratch / _TOKENIZER)
        (scratch / lx.FOLDER_MARK).write_bytes(msgspec.json.encode(model.history))


def _datasets(weights: dict[str, lx.Floats]) -> Iterator[tuple[str, lx.Floats]]:
    """The file's names, each with its view of the weights."""
    for name, array in weights.items():
        if "{}" in name:
            yield from ((name.format(direction), array[direction]) for direction in range(2))
        else:
            yield name, array


def _weights_in(folder: Path) -> Path:
    """Vectors that ELMo has computed are often kept beside it, in HDF5 too."""
    files = sorted(file for pattern in ("[!.]*.hdf5", "[!.]*.h5") for file in folder.glob(pattern) if file.is_file())
    if len(files) > 1:
        files = list(filter(_has_weights, files))
    if not files:
        raise lx.InputError(f"The folder {folder} has no .hdf5 file with ELMo's weights.")
    if len(files) > 1:
        names = ", ".join(file.name for file in files)
        raise lx.InputError(f"{folder} has the weights of several models: {names}. Name one, as in elmo(model=FILE).")
    return files[0]


def _has_weights(path: Path) -> bool:
    with _opened(path) as file:
        return "char_embed" in list(file)


def _options_for(weights: Path) -> Path:
    """The published files come in pairs such as elmo_2x1024_weights.hdf5 and elmo_2x1024_options.json."""
    for name in (weights.stem.removesuffix("weights") + _OPTIONS, _OPTIONS):
        if weights.with_name(name).is_file():
            return weights.with_name(name)
    others = list(weights.parent.glob(f"[!.]*{_OPTIONS}"))
    if len(others) != 1:
        raise lx.InputError(f"{weights} needs its {_OPTIONS} beside it, under that name.")
    return others[0]


def _read_json[Shape](path: Path, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(lx.read_text(path), type=shape)
    except msgspec.DecodeError as error:
        raise lx.InputError(f"{path} is damaged, or does not describe an ELMo model: {error}.") from None


def _read_weights(path: Path, architecture: Architecture, options: str) -> dict[str, lx.Floats]:
    shapes = architecture.shapes()
    with _opened(path) as file:
        datasets = {}
        for name, shape in shapes.items():
            expected = shape[1:] if "{}" in name else shape
            for own_name in {name.format(0), name.format(1)}:
                datasets[own_name] = dataset = _dataset(file, own_name, path)
                if dataset.shape != expected or dataset.dtype.kind != "f":
                    raise lx.InputError(
                        f"{path} does not fit {options}: {own_name} is {dataset.dtype} of shape {dataset.shape}, not"
                        f" floats of shape {expected}. Check that the two files are of one model."
                    )
        numbers = sum(map(math.prod, shapes.values()))
        is_written = all(dataset.id.get_storage_size() for dataset in datasets.values())
        if not is_written or 4 * numbers > _MOST_COMPRESSION * path.stat().st_size:
            raise lx.InputError(f"{path} is damaged: it lists weights that it does not hold.")
        _check_nothing_unused(file, architecture, path, options)
        weights = {name: np.empty(shape, np.float32) for name, shape in shapes.items()}
        for name, array in _datasets(weights):
            datasets[name].read_direct(array)
            if not np.isfinite(array).all():
                raise lx.InputError(f"{path} is damaged: {name} holds NaN or infinity.")
    return weights


def _check_nothing_unused(file: Any, architecture: Architecture, path: Path, options: str) -> None:
    """Some published models differ only in their highway layers, and one's options would run part of the other."""
    if f"CNN_high_{architecture.char_cnn.n_highway}" in list(file):
        raise lx.InputError(
            f"{path} does not fit {options}: it has more highway layers. Check that the two files are of one model."
        )


def _dataset(file: Any, name: str, path: Path) -> Any:
    """HDF5 can link to other files, and keep an array's bytes in any file of the machine. Neither is followed."""
    found = file
    for part in name.split("/"):
        link = found.get(part, getlink=True) if isinstance(found, h5py.Group) else None
        if link is None:
            raise lx.InputError(f"{path} is not the ELMo model that its options describe: it lacks {name}.")
        if not isinstance(link, h5py.HardLink):
            raise lx.InputError(f"{path} has a link in place of {name}. lexiloom follows no link in a model's file.")
        found = found[part]
    if not isinstance(found, h5py.Dataset):
        raise lx.InputError(f"{path} is damaged: {name} is not an array.")
    if found.is_virtual or found.external:
        raise lx.InputError(f"{path} keeps {name} in another file. lexiloom reads only the model's own.")
    return found


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with lx.reading(str(path)), path.open("rb"):
        try:
            with h5py.File(path, "r", locking=False) as file:
                yield file
        except lx.LexiloomError:
            raise
        except (OSError, KeyError, RuntimeError, ValueError, TypeError) as error:
            raise lx.InputError(f"{path} is damaged, cut short or not an HDF5 file: {error}") from None
