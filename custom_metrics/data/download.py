"""Fetch a file once, and keep it for offline use."""

import hashlib
import os
import time
from pathlib import Path
from urllib.parse import urlsplit

import requests

from custom_metrics.data.files import MAX_PIECE
from custom_metrics.messages import UsageError, log
from custom_metrics.storage import cache_folder, whole_or_not_at_all

TIMEOUT = 20  # seconds of silence
DEADLINE = 300  # seconds for the whole file
PAUSES = (0.5, 1, 2)  # seconds before each retry


def _get(url: str) -> bytes:
    content, started = bytearray(), time.monotonic()
    with requests.get(url, timeout=TIMEOUT, stream=True) as reply:
        reply.raise_for_status()
        for chunk in reply.iter_content(2**16):
            content += chunk
            if len(content) > MAX_PIECE:
                raise UsageError(f"{url} is past the limit of {MAX_PIECE:,} bytes. Check the URL.")
            if time.monotonic() - started > DEADLINE:
                raise requests.Timeout
    return bytes(content)


def _get_with_retries(url: str) -> bytes:
    for pause in PAUSES:
        try:
            return _get(url)
        except requests.RequestException as error:
            status = 500 if error.response is None else error.response.status_code
            if status < 500 and status not in (408, 429):
                raise
        time.sleep(pause)
    return _get(url)


def download(url: str, sha256: str | None) -> Path:
    """A file with a known hash is fetched once. Any other may change, so its copy is only a fallback."""
    name = hashlib.sha256(url.encode()).hexdigest()[:32] + Path(urlsplit(url).path).suffix[:10]
    path = cache_folder() / "downloads" / name
    if sha256 and path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
        return path
    try:
        if os.environ.get("HF_HUB_OFFLINE") == "1" and path.exists() and not sha256:
            return path
        content = _get_with_retries(url)
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        if path.exists() and not sha256:
            log.warning(f"Could not download {url} ({cause}). Using the copy from the last download.")
            return path
        raise UsageError(
            f"Could not download {url} ({cause}). Check the network, or fetch the file elsewhere "
            """and pass --metadata '{"data_url": "path/to/file"}'."""
        ) from None
    if sha256 and (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise UsageError(
            f"{url} has the SHA-256 hash {found}, not the published {sha256}. "
            "Check for a proxy in between, or pass a file that you trust as data_url."
        )
    try:
        with whole_or_not_at_all(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Set FINAL_ANSWER_CACHE to another folder.") from None
    return path
