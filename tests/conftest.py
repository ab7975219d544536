import logging
import os
import shutil
from pathlib import Path

import lm_eval.evaluator
import pytest
from helpers import Server, command

from custom_metrics import messages

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run side by side


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs outside the checkout, with a cache of its own and no real key."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FINAL_ANSWER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setattr(logging.getLogger("lm_eval"), "propagate", True)
    # These describe the machine, and take most of a short run's time.
    monkeypatch.setattr(lm_eval.evaluator, "add_env_info", lambda results: None)
    monkeypatch.setattr(lm_eval.evaluator, "get_git_commit_hash", lambda: None)


@pytest.fixture(autouse=True)
def no_hidden_crash():
    """A crash in a reader becomes a reading, on which a case that expects "not equal" would pass."""
    messages.faults.clear()
    yield
    assert not messages.faults


@pytest.fixture
def serve():
    servers = []

    def start(reply):
        servers.append(Server(reply))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A random GPT-2 over bytes, with a window of 1,024 tokens."""
    import tokenizers
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny")
    alphabet = ["<end>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({token: n for n, token in enumerate(alphabet)}, []))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<end>")
    tokenizer.chat_template = "{% for m in messages %}[{{m.role}}]{{m.content}}{% endfor %}[assistant]"
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    size = {"n_embd": 16, "n_layer": 1, "n_head": 1, "bos_token_id": 0, "eos_token_id": 0}
    transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(alphabet), **size)).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def open_report():
    """Writes a report and opens it in Chromium from PATH, or else in Playwright's own."""

    from playwright.sync_api import Error, sync_playwright  # the trainers' environments lack it

    def opened(*arguments, **context):
        if arguments:
            command("report", *arguments, "-o", "report.html")
        # Started late: lm-eval cannot run while Playwright's event loop does.
        started.append(sync_playwright().start())
        try:
            browser = started[0].chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        page = browser.new_context(offline=True, **context).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: "report.html" in request.url or faults.append(request.url))
        page.goto(Path("report.html").absolute().as_uri())
        return page

    started, faults = [], []
    yield opened
    for playwright in started:
        playwright.stop()
    assert not faults
