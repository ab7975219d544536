"""Stream rows from a file, a folder, a URL, the Hugging Face hub or a function."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from custom_metrics.data.columns import Placed, with_plain_names
from custom_metrics.data.files import SUFFIXES, numbered, read_rows
from custom_metrics.data.storage import cache_folder, whole_or_not_at_all
from custom_metrics.messages import UsageError, log

TIMEOUT = 20  # seconds of silence
RETRIES = 3


def _fetch(url: str, sha256: str | None, path: Path) -> None:
    import pooch

    store = pooch.create(path.parent, "", registry={path.name: sha256}, urls={path.name: url}, retry_if_failed=RETRIES)
    store.fetch(path.name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT))


def download(url: str, sha256: str | None) -> Path:
    """A file with a known hash is fetched once. Any other may change, so its copy is only a fallback."""
    name = hashlib.sha256(url.encode()).hexdigest()[:32] + Path(urlsplit(url).path).suffix[:10]
    path = cache_folder() / "downloads" / name
    try:
        if sha256:
            _fetch(url, sha256, path)
        elif not (path.exists() and os.environ.get("HF_HUB_OFFLINE") == "1"):
            with whole_or_not_at_all(path) as draft:
                _fetch(url, None, draft)
    except (OSError, ValueError) as error:
        if sha256 or not path.exists():
            raise UsageError(
                f"Could not download {url} to {path.parent} ({error}). Check the network, or fetch the file "
                """elsewhere and pass --metadata '{"data_url": "path/to/file"}'."""
            ) from None
        log.warning(f"Could not download {url} ({error}). Using the copy from the last download.")
    return path


_NO_CONFIGS = ("data", "train", "test", "validation")  # folders in which `datasets` looks for splits


@dataclass(frozen=True)
class Source:
    name: str | None = None
    config: str | None = None
    split: str = "test"
    # A config or a split that was named for this very data must be there. Any other is a preference.
    needs_config: bool = False
    needs_split: bool = False
    arguments: Mapping[str, Any] = field(default_factory=dict)  # for `datasets`
    sha256: str | None = None
    is_gated: bool = False
    folder: Path = Path()  # where a relative name is also looked for
    is_large: bool = False  # `datasets` would convert it with a whole row group in memory
    function: Callable[[], Any] | None = None
    process: Callable[[Any], Any] | None = None

    def overridden(self, name: str | None, config: str | None = None, split: str | None = None) -> "Source":
        """This source under the user's options. What describes the YAML's data goes with it."""
        source = self
        if name and name != self.name:
            source = Source(name, self.config, self.split, is_large=self.is_large, process=self.process)
        if config:
            source = replace(source, config=config, needs_config=True)
        return replace(source, split=split, needs_split=True) if split else source


@contextmanager
def _explained(name: str, *, is_gated: bool = False) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # datasets raises a dozen unrelated kinds
        cause = " ".join(str(error).split())[:300]
        remedy = "Check the name and the network."
        if is_gated or "gated" in cause:
            remedy = (
                f"It is gated. To get access, accept its terms at https://huggingface.co/datasets/{name}, "
                "and then run `hf auth login` or set HF_TOKEN."
            )
        raise UsageError(
            f"Could not load the data set {name} ({type(error).__name__}: {cause}). {remedy} "
            "The option dataset_name takes a local folder or file, dataset_config chooses a config, and "
            """--metadata '{"sample": true}' runs offline."""
        ) from None


def located(name: str, folder: Path) -> str:
    """A relative name may mean a file beside the YAML."""
    return str(folder / name) if not Path(name).exists() and (folder / name).exists() else name


def is_one_file(source: Source) -> bool:
    """Whether the data is a single file, and so has no splits."""
    if not source.name or source.function:
        return False
    path = Path(located(source.name.removeprefix("file://"), source.folder)).expanduser()
    return path.is_file() or source.name.startswith(("http://", "https://"))


def configs_of(name: str) -> list[str]:
    """The configs of a folder or of a set on the hub."""
    import datasets
    import huggingface_hub

    path = Path(name).expanduser()
    if path.is_dir() and not (path / "README.md").exists():
        return [inner.name for inner in sorted(path.iterdir()) if inner.is_dir() and inner.name not in _NO_CONFIGS]
    if path.is_file() or _is_path(name) or "://" in name:
        return []
    with _explained(name):
        try:
            return list(datasets.get_dataset_config_names(str(path) if path.exists() else name))
        except ConnectionError:  # offline, where a copy may remain
            return configs_of(huggingface_hub.snapshot_download(name, repo_type="dataset", local_files_only=True))


def _is_path(name: str) -> bool:
    return not Path(name).expanduser().exists() and (name.lower().endswith(SUFFIXES) or name[0] in "/.~")


def _split_of(splits: Any, source: Source) -> Any:
    """The split to run. Data with one split needs no option, unless the user has named another."""
    if not isinstance(splits, Mapping):
        return splits
    if source.split not in splits and (source.needs_split or len(splits) != 1):
        names = ", ".join(map(str, splits))
        raise UsageError(f"{source.name or 'The data'} has no split {source.split!r}. Choose one of: {names}.")
    return splits[source.split] if source.split in splits else next(iter(splits.values()))


def _hub_copy(name: str, source: Source) -> Path | None:
    """The files of a hub set that we had better read ourselves: `datasets` would make 7 of a gold `007`."""
    import datasets
    import huggingface_hub

    if not source.is_large:
        try:
            config = source.config if source.needs_config or source.config in configs_of(name) else None
            if datasets.load_dataset_builder(name, config, **source.arguments).name not in ("csv", "json"):
                return None
        except ConnectionError:  # offline, where a copy may remain
            pass
    return Path(huggingface_hub.snapshot_download(name, repo_type="dataset", revision=source.arguments.get("revision")))


def _rows_in(paths: list[Path]) -> Iterator[Placed]:
    for path in paths:
        for place, row in read_rows(path):
            yield f"{path.name}, {place}" if len(paths) > 1 else place, row


def _config_if_there(name: str, source: Source) -> str | None:
    configs = configs_of(name)
    if source.config in configs:
        return source.config
    if source.needs_config and configs not in ([], ["default"]):
        raise UsageError(f"{source.name} has no config {source.config!r}. Choose one of: {', '.join(configs)}.")
    return None


def _dataset(name: str, path: Path, source: Source) -> Any:
    import datasets

    if not path.exists() and "/" in name:
        path = _hub_copy(name, source) or path
    name = str(path) if path.is_dir() else name
    config = source.config
    if config and (path.is_dir() or not source.needs_config):
        config = _config_if_there(name, source)
    if config and path.is_dir() and not (path / "README.md").exists():
        name, config = str(path / config), None
    if any((Path(name) / saved).is_file() for saved in ("dataset_dict.json", "state.json")):
        return _split_of(datasets.load_from_disk(name), source)
    builder = datasets.load_dataset_builder(name, config, **source.arguments)
    paths = [Path(file) for file in _split_of(builder.config.data_files or [], source)]
    # Our reader knows none of the loaders' other arguments.
    is_plain = source.arguments.keys() <= {"data_files", "data_dir", "revision"}
    if is_plain and paths and all(each.suffix.lower() in SUFFIXES and each.is_file() for each in paths):
        return _rows_in(paths)
    if builder.name == "csv":
        as_typed = {"converters": dict.fromkeys(range(1_000), str)}
        builder = datasets.load_dataset_builder(name, config, **as_typed | dict(source.arguments))
    builder.download_and_prepare()
    return _split_of(builder.as_dataset(), source)


def _opened(source: Source) -> Any:
    """A Dataset, or an iterator of placed rows."""
    if source.function:
        return _split_of(source.function(), source)
    name = source.name
    if not name:
        raise UsageError("The task names no data. Add dataset_path to its YAML.")
    if name.startswith(("http://", "https://")):
        return read_rows(download(name, source.sha256))
    path = Path(located(name.removeprefix("file://"), source.folder)).expanduser()
    if path.is_file():
        if source.split not in ("train", "test") and source.split not in path.stem:
            raise UsageError(f"{name} is one file, and has no split {source.split!r}. Name no split, or give a folder.")
        return read_rows(path)
    if not path.exists() and _is_path(name):
        raise UsageError(f"There is no file or folder {path.absolute()}. Check the path.")
    with _explained(name, is_gated=source.is_gated):
        return _dataset(name, path, source)


def rows_of(source: Source) -> Iterator[Placed]:
    data = _opened(source)
    if not source.process:
        return data if isinstance(data, Iterator) else numbered(data)
    import datasets

    def dataset(rows: list[Any]) -> Any:
        names = dict.fromkeys(name for row in rows for name in row)
        return datasets.Dataset.from_dict({name: [row.get(name) for row in rows] for name in names})

    if not isinstance(data, datasets.Dataset):
        data = dataset([row for _, row in data] if isinstance(data, Iterator) else list(data))
    try:
        return numbered(source.process(data))
    except KeyError:  # it may ask for `answer` where the data has `Answer`
        return numbered(source.process(dataset([with_plain_names(row) for row in data])))
