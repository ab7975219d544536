"""A server's error may repeat the API key, and people share their logs."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

MIN_KEY = 6  # characters. A shorter one is a placeholder, and would be found in ordinary words
MAX_QUOTE = 300  # characters

_HOLDS_A_KEY = re.compile(r"(?:key|token|secret|authorization)$", re.I)
_LOGGERS = ("lm_eval.models.api_models", "lm_eval.models.litellm_llms")  # which quote each failed reply


class Keys(logging.Filter):
    def __init__(self, lm: Any) -> None:
        super().__init__()
        url = urlsplit(str(lm.base_url))
        named = [*os.environ.items(), *parse_qsl(url.query), ("key", url.password or "")]
        with suppress(ValueError):  # no key is set
            named += lm.header.items()
        keys = {str(value).strip().rpartition(" ")[2] for name, value in named if _HOLDS_A_KEY.search(name)}
        self._keys = sorted((key for key in keys if len(key) >= MIN_KEY), key=len, reverse=True)

    def _hidden(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "***")
        return text

    def quoted(self, text: str) -> str:
        return repr(self._hidden(text)[:MAX_QUOTE])

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._hidden(record.getMessage()), ()
        return True

    @contextmanager
    def out_of_the_log(self) -> Iterator[None]:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self)
        try:
            yield
        finally:
            for name in _LOGGERS:
                logging.getLogger(name).removeFilter(self)
