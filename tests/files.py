"""Writing the files that tests read."""


def saved(tmp_path, data, name="corpus.txt"):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path
