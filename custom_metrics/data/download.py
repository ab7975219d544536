"""Fetch a file, and keep it for offline use."""

import hashlib
import os
from pathlib import Path
from urllib.parse import urlsplit

from custom_metrics.messages import UsageError, log
from custom_metrics.storage import cache_folder, whole_or_not_at_all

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
