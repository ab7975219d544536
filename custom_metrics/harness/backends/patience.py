"""How long to wait for a server. A reply comes in one piece, so only a probe can tell a slow one from a dead one."""

from typing import NamedTuple

import requests

QUIET = 300  # seconds without any reply, after which we probe the server
PROBE_TIMEOUT = 60  # seconds
BRISK, SLOWEST = 4, 0.1  # tokens a second for one request: alone on any server, and among many on a small one


class Patience(NamedTuple):
    timeout: int  # seconds for one request
    url: str | None = None  # at which the server can be probed
    longest_silence: int = 0  # seconds for which a server that is too busy for a probe may give no reply

    @classmethod
    def for_tokens(cls, token_limit: int, url: str | None) -> "Patience":
        """The default, where the user has set no timeout."""
        longest_silence = QUIET + token_limit // BRISK
        if not url:  # LiteLLM keeps the address to itself
            return cls(longest_silence)
        return cls(QUIET + int(token_limit / SLOWEST), url, longest_silence)

    def is_dead(self, silence: float) -> bool:
        """Whether the server has gone, after so many seconds without a reply. Any status shows that it has not."""
        if not self.url:
            return False
        try:
            requests.get(self.url, timeout=PROBE_TIMEOUT, allow_redirects=False, stream=True).close()
        except requests.exceptions.SSLError:  # it is there, with a certificate of its own
            return False
        except requests.RequestException as error:
            if isinstance(error, requests.ConnectionError) and not isinstance(error, requests.Timeout):
                return True
            return silence > self.longest_silence  # it may be busy with one request at a time
        return False
