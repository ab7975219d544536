"""Stream rows from a file, a folder or the Hugging Face hub."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub

from custom_metrics.data.files import Placed, read_rows, with_plain_names
from custom_metrics.messages import UsageError

_OUR_FORMATS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")


def rows_of(dataset: Any) -> Iterator[Placed]:
    for number, row in enumerate(dataset, 1):
        yield f"row {number}", with_plain_names(row, f"Row {number}")


def pick_split(splits: Any, split: str, name: str, *, insist: bool) -> Any:
    """Data with one split needs no option, unless the user has named another."""
    if split not in splits and (insist or len(splits) != 1):
        raise UsageError(f"{name} has no split {split!r}. Choose one of: {', '.join(map(str, splits))}.")
    return splits[split] if split in splits else next(iter(splits.values()))


def has_configs(name: str, configs: tuple[str, ...]) -> bool:
    """Whether the data is divided into these configs. A hub name is taken to be."""
    path = Path(name).expanduser()
    card = path / "README.md"
    listed = card.read_text(errors="replace") if card.is_file() else ""
    return not path.exists() or any((path / config).is_dir() or config in listed for config in configs)


def _not_loaded(name: str, error: Exception) -> UsageError:
    cause = " ".join(str(error).split())[:300]
    return UsageError(
        f"Could not load the data set {name} ({type(error).__name__}: {cause}). Check the name and the network, "
        """or give a local folder or file as dataset_name. --metadata '{"sample": true}' runs offline."""
    )


def local_copy(name: str, revision: str | None) -> str:
    """Fetch a hub data set as files. `datasets` would convert it, with a whole row group in memory."""
    is_hub_name = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not name.lower().endswith(_OUR_FORMATS)
    if not is_hub_name or Path(name).exists():
        return name
    try:
        return str(huggingface_hub.snapshot_download(name, repo_type="dataset", revision=revision))
    except Exception as error:
        raise _not_loaded(name, error) from None


def open_rows(name: str, config: str | None, split: str, extra: dict[str, Any], *, insist: bool) -> Iterator[Placed]:
    path = Path(name).expanduser()
    if path.is_file():
        if split not in ("train", "test") and split not in path.stem:
            raise UsageError(f"{name} is one file, and has no split {split!r}. Name no split, or give a folder.")
        return read_rows(path)
    if not path.exists() and (path.suffix.lower() in _OUR_FORMATS or name.startswith(("/", ".", "~"))):
        raise UsageError(f"There is no file or folder {path.absolute()}. Check the path.")
    if path.is_dir():
        name = str(path)
        if config and (path / config).is_dir() and not (path / "README.md").exists():
            name, config = str(path / config), None
        elif config and not has_configs(name, (config,)):
            config = None
    try:
        if any((Path(name) / saved).is_file() for saved in ("dataset_dict.json", "state.json")):
            saved = datasets.load_from_disk(name)
            return rows_of(pick_split(saved, split, name, insist=insist) if isinstance(saved, dict) else saved)
        builder = datasets.load_dataset_builder(name, config, **extra)
        files = builder.config.data_files and pick_split(builder.config.data_files, split, name, insist=insist)
        paths = [Path(file) for file in files or []]
        # Our reader keeps a gold `007` as typed, but knows none of the loaders' other arguments.
        is_plain = extra.keys() <= {"data_files", "data_dir", "revision"}
        if is_plain and paths and all(p.suffix.lower() in _OUR_FORMATS and p.is_file() for p in paths):
            return ((f"{p.name}, {place}" if paths[1:] else place, row) for p in paths for place, row in read_rows(p))
        builder.download_and_prepare()
        return rows_of(pick_split(builder.as_dataset(), split, name, insist=insist))
    except UsageError:
        raise
    except Exception as error:  # datasets raises a dozen unrelated kinds
        raise _not_loaded(name, error) from None


def processed(rows: Iterator[Placed], process_docs: Any) -> Iterator[Placed]:
    """Apply a YAML's `process_docs`, which takes and returns a Dataset."""
    return rows_of(process_docs(datasets.Dataset.from_list([row for _, row in rows])))
