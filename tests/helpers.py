import io
import json
import logging
import re
import threading
from collections import Counter
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import lm_eval
import pytest
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

from custom_metrics.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
MATH = "hendrycks_math_boxed"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared, which holds the public data, is absent")


class Scripted(LM):
    """Replies with a string, with a list in turn for each prompt, or by a function of the prompt."""

    def __init__(self, reply=""):
        super().__init__()
        self.reply, self.requests, self.turns = reply, [], Counter()

    def generate_until(self, requests):
        self.requests += [request.args for request in requests]
        return [self._one(request.args[0]) for request in requests]

    def _one(self, prompt):
        reply = self.reply(prompt) if callable(self.reply) else self.reply
        self.turns[prompt] += 1
        return reply[(self.turns[prompt] - 1) % len(reply)] if isinstance(reply, list) else reply

    @property
    def prompts(self):
        return [prompt for prompt, _ in self.requests]

    loglikelihood = loglikelihood_rolling = None


class Server:
    """A loopback server. `reply` maps a request's body to a completion, or to (status, headers, bytes)."""

    def __init__(self, reply):
        self.bodies, self.keys, self.headers = [], [], []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                outer.bodies.append(body)
                outer.keys.append(self.headers.get("Authorization"))
                outer.headers.append(dict(self.headers))
                result = reply(body)
                if not isinstance(result, tuple):
                    choice = {"index": 0, "text": result, "message": {"role": "assistant", "content": result}}
                    result = 200, {"Content-Type": "application/json"}, json.dumps({"choices": [choice]}).encode()
                self.send_response(result[0])
                for name, value in result[1].items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(result[2])

            do_GET = do_POST

            def log_message(self, *args):
                pass

        class Roomy(ThreadingHTTPServer):
            request_queue_size = 1024

        self._server = Roomy(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *args: None  # a client that has timed out
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def chat(self, **more):
        arguments = {"model": "m", "base_url": f"{self.url}/chat/completions", **more}
        return {"model": "local-chat-completions", "model_args": arguments, "apply_chat_template": True}


def run(task, model, options=None, *, save=None, include=(), **arguments):
    """The real simple_evaluate, without the seconds that indexing lm-eval's own tasks takes."""
    metadata = arguments.get("model_args", {}) | (options or {})
    manager = TaskManager(include_path=[ROOT / "tasks", *include], include_defaults=False, metadata=metadata)
    tracker = EvaluationTracker(output_path=str(save)) if save else None
    results = lm_eval.simple_evaluate(
        model=model, tasks=task.split(","), task_manager=manager, evaluation_tracker=tracker, **arguments
    )
    if save:
        samples = results.pop("samples")
        tracker.save_results_aggregated(results, samples)
        for name, rows in samples.items():
            tracker.save_results_samples(name, rows)
    return results


def hf(folder, **more):
    return {"model": "hf", "model_args": {"pretrained": folder, **more}, "device": "cpu"}


def scores(results, task):
    return {key.removesuffix(",none"): value for key, value in results["results"][task].items() if "," in key}


def records(results, task):
    return [row["doc"]["final_answer"] for row in results["samples"][task]]


def sent(results):
    return results["configs"][MATH]["metadata"]["final_answer_sent"]


def read_jsonl(path):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def sums(count=5):
    """Options for problems whose answers are 0, 2, 4 and so on."""
    rows = [{"problem": f"What is {n} plus {n}?", "answer": str(2 * n)} for n in range(count)]
    return {"dataset_name": write_jsonl("sums.jsonl", rows)}


def quiz(count=4):
    """Options for questions whose answer is B."""
    rows = [
        {"question": f"Which is a gas? ({n})", "choices": ["iron", "neon", "salt", "wax"], "answer": 1}
        for n in range(count)
    ]
    if count >= 20:  # such a set would be refused
        rows[-1] |= {"choices": ["neon", "iron", "salt", "wax"], "answer": 0}
    return {"dataset_name": write_jsonl("quiz.jsonl", rows)}


def command(*arguments, code=0):
    """The command's own `main`, in this process: starting Python each time would take a minute in all."""
    argv, out, err = ["final-answer", *map(str, arguments)], io.StringIO(), io.StringIO()
    no_handlers = [patch.object(logging.getLogger(name), "handlers", []) for name in (None, "lm_eval")]
    with ExitStack() as stack:
        for change in (
            patch("sys.argv", argv),
            patch("signal.signal"),
            redirect_stdout(out),
            redirect_stderr(err),
            *no_handlers,
        ):
            stack.enter_context(change)
        try:
            returned = main()
        except SystemExit as stop:
            returned = stop.code
    assert returned == code, err.getvalue()
    return SimpleNamespace(stdout=out.getvalue(), stderr=err.getvalue())


def command_json(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def own_task(code="", **yaml):
    """Writes the task `own`. A value such as "!rows.load" names a function in `code`."""
    Path("own").mkdir(exist_ok=True)
    Path("own/rows.py").write_text(code)
    yaml = {"task": "own", "class": "!custom_metrics.harness.FinalAnswerTask"} | yaml
    lines = [f"{key}: {json.dumps(value)}" for key, value in yaml.items() if (key, value) != ("class", None)]
    Path("own/own.yaml").write_text(re.sub(r'"!([\w.]+)"', r"!function \1 ", "\n".join(lines)))
    return {"include": ["own"]}


def completion(content, finish_reason="stop", tokens=5, **message):
    choice = {"index": 0, "message": {"content": content, **message}, "text": content, "finish_reason": finish_reason}
    return reply_with({"choices": [choice], "usage": {"completion_tokens": tokens}})


def reply_with(body, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(body).encode()


def number_in(body):
    """Which of `sums` a request asks."""
    return int(re.search(r"plus (\d+)", str(body))[1])
