"""A failed request is never scored, and never costs the finished ones."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import (
    MATH,
    Scripted,
    completion,
    hf,
    number_in,
    own_task,
    quiz,
    reply_with,
    run,
    scores,
    sums,
    write_jsonl,
)
from sqlitedict import SqliteDict

from custom_metrics.harness import automatic_cache as cache
from custom_metrics.messages import UsageError
from custom_metrics.scoring.judge import Judge

TOO_LONG = reply_with({"error": {"message": "This model's maximum context length is 8192 tokens."}}, 400)


def right(body):
    return completion(rf"\boxed{{{2 * number_in(body)}}}")


def cache_in(text):
    return shlex.split(re.findall(r"--use_cache (.*)", text)[-1])[0]


def cache_files():
    return list(Path("cache/runs").absolute().glob("*.db"))


@pytest.mark.parametrize("concurrent", [1, 2])
@pytest.mark.parametrize(
    "failure",
    [
        (500, {}, b"down"),
        reply_with({"error": {"message": "busy"}}),
        reply_with({"choices": []}),
        reply_with({"detail": "?"}),
        completion("half", "error"),
        (200, {}, b"<html>"),
        reply_with({"choices": [{"message": {"content": ""}, "finish_reason": "stop"}], "usage": {"total_tokens": 0}}),
        reply_with({"choices": [{"message": {"content": None}}], "usage": {"prompt_tokens": 0}}),
    ],
)
def test_a_failure_ends_with_the_flag_that_resumes(serve, failure, concurrent):
    server = serve(lambda body: failure if number_in(body) == 3 else right(body))
    arguments = {"options": sums(4)} | server.chat(max_retries=1, num_concurrent=concurrent)
    with pytest.raises(UsageError, match="nothing was scored") as raised:
        run(MATH, **arguments)
    kept = int(re.search(r"(\d) of 4 responses are finished", str(raised.value))[1])
    arguments |= (server := serve(right)).chat()  # the same model on a new port
    got = scores(run(MATH, use_cache=cache_in(str(raised.value)), **arguments), MATH)
    assert (got["reward"], got["response_tokens"], len(server.bodies)) == (1, 5, 4 - kept) and kept >= 2


def test_an_error_with_status_200_is_tried_again(serve):
    server = serve(lambda body: reply_with({"error": "busy"}) if len(server.bodies) == 1 else right(body))
    assert scores(run(MATH, options=sums(1), **server.chat()), MATH)["reward"] == 1


def start_lm_eval(server, problems, model_args=""):
    quick = (
        "import signal, lm_eval.tasks._index as i, lm_eval.__main__ as m; f = i.TaskIndex._iter_yaml_files;"
        "i.TaskIndex._iter_yaml_files = lambda root: [] if root.parent.name == 'lm_eval' else f(root);"
        "signal.signal(signal.SIGINT, signal.default_int_handler); m.cli_evaluate()"
    )
    flags = f"--model local-chat-completions --model_args model=m,base_url={server.url}{model_args}"
    flags += f" --apply_chat_template --tasks {MATH} --metadata '{json.dumps(sums(problems))}'"
    return subprocess.Popen([sys.executable, "-c", quick, *shlex.split(flags)], stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_to_the_real_command(serve, name):
    reached, go_on = threading.Event(), threading.Event()

    def hang_on_the_third(body):
        if len(server.bodies) == 3:
            reached.set(), go_on.wait(60)
        return right(body)

    process = start_lm_eval(server := serve(hang_on_the_third), 5)
    assert reached.wait(120)
    process.send_signal(getattr(signal, name))
    said = process.communicate(timeout=60)[1]
    go_on.set()
    assert process.returncode == -getattr(signal, name)
    assert scores(run(MATH, options=sums(), use_cache=cache_in(said), **server.chat()), MATH)["reward"] == 1
    assert len(server.bodies) == 5 + 1 and len(cache_files()) == 1


def test_ctrl_c_waits_for_no_request_in_flight(serve):
    all_sent, go_on = threading.Barrier(33), threading.Event()
    process = start_lm_eval(serve(lambda body: (all_sent.wait(), go_on.wait())), 64, ",num_concurrent=32")
    all_sent.wait(120)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=60)[1]  # while the server still holds every reply
    go_on.set()
    assert "0 of 64 responses are finished" in said


def test_many_requests_in_flight_end_on_the_flag(serve):
    server = serve(lambda body: right(body) if number_in(body) < 3 else (500, {}, b"down"))
    said = start_lm_eval(server, 60, ",num_concurrent=16,max_retries=2").communicate(timeout=120)[1]
    assert "Traceback" not in said and "--use_cache" in said.strip().splitlines()[-1]


def test_a_finished_run_keeps_its_cache_file_for_its_owner_alone(serve, caplog):
    """lm-eval may yet fail to write the results, as it does here, and says so only in its log."""
    Path("file").touch()
    server = serve(right)
    run(MATH, options=sums(2), save="file/out", **server.chat())
    [file] = cache_files()
    assert file.stat().st_mode & 0o077 == 0
    got = scores(run(MATH, options=sums(2), use_cache=cache_in(caplog.text), **server.chat()), MATH)
    assert (got["reward"], len(server.bodies)) == (1, 2)


def test_more_rollouts_need_no_foresight(serve, caplog):
    server = serve(lambda body: str(body["seed"]))
    arguments = {"gen_kwargs": "temperature=1"} | server.chat()
    run(MATH, options=sums(2) | {"rollouts": 8}, **arguments)
    run(MATH, options=sums(2) | {"rollouts": 32}, use_cache=cache_in(caplog.text), **arguments)
    assert len(server.bodies) == len({body["seed"] for body in server.bodies}) == 64


def old_cache(number, days, size=0):
    file = Path(f"cache/runs/final-answer-2026-01-01-{number:08x}_rank0.db").absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as opened:
        opened.truncate(size)  # which takes no room
    file.chmod(0o600)
    os.utime(file, (time.time() - days * cache.DAY,) * 2)
    return file


def test_a_later_run_prunes_cache_files_by_age_and_size(serve):
    third = cache.MAX_BYTES // 3
    files = [old_cache(n, *kind) for n, kind in enumerate([(31,), (9, third), (8, third), (7, third), (0.5, third)])]
    own = files[0].with_name("mine_rank0.db")
    shutil.copy2(files[0], own)
    alike = shutil.copy2(files[0], own.with_name("final-answer-2026-01-01-baseline_rank0.db"))
    (named_by_the_user := old_cache(9, days=99)).chmod(0o644)
    run(MATH, options=sums(1), **serve(right).chat())
    assert [file.exists() for file in files] == [False, False, True, True, True]
    assert own.exists() and alike.exists() and named_by_the_user.exists()


def test_a_cache_that_was_pruned_is_named(serve, caplog):
    arguments = {"options": sums(1)} | serve(right).chat()
    run(MATH, **arguments)
    flag = cache_in(caplog.text)
    run(MATH, use_cache=flag, **arguments)
    assert "deleted" not in caplog.text
    cache_files()[0].unlink()
    run(MATH, use_cache=flag, **arguments)
    assert "deleted" in caplog.text


def test_a_cache_file_in_use_is_never_pruned(serve):
    def start_another_run(body):
        old_cache(1, days=99, size=file.stat().st_size)
        cache.new_cache_file(2, rank=0)
        return right(body)

    file = old_cache(1, days=99)
    run(MATH, options=sums(1), use_cache=str(file).removesuffix("_rank0.db"), **serve(start_another_run).chat())
    cache.new_cache_file(3, rank=0)
    assert file.exists()


def plain_task(code="", **more):
    yaml = {"class": None, "dataset_path": "json", "test_split": "train", "doc_to_text": "problem"}
    yaml |= {"dataset_kwargs": {"data_files": sums(2)["dataset_name"], "cache_dir": "hf"}, "doc_to_target": "answer"}
    return own_task(code, **yaml | more)


@pytest.mark.parametrize("tasks", [f"{MATH},own", f"own,{MATH}"])
def test_another_packs_error_costs_none_of_our_responses(serve, caplog, tasks):
    server = serve(right)
    brittle = plain_task("def score(doc, results): 1 / 0", process_results="!rows.score")
    with pytest.raises(ZeroDivisionError):
        run(tasks, options=sums(2), **brittle, **server.chat())
    run(MATH, options=sums(2), use_cache=cache_in(caplog.text), **server.chat())
    assert len(server.bodies) == 4 and len(SqliteDict(str(cache_files()[0]))) == 2


def test_another_packs_task_never_scores_another_models_cache(serve):
    server = serve(right)
    arguments = {"options": sums(2), "use_cache": "shared"} | plain_task()
    for _ in range(2):
        run(f"own,{MATH}", **arguments, **server.chat(model="first"))
    assert len(server.bodies) == 4
    with pytest.raises(UsageError, match="another model"):
        run(f"own,{MATH}", **arguments, **server.chat(model="second"))
    run(MATH, **arguments, **server.chat(model="second"))
    assert len(server.bodies) == 4 + 2


def test_another_packs_task_samples_as_it_does_alone(tiny_model):
    arguments = {"gen_kwargs": "do_sample=true,temperature=1,max_gen_toks=9"} | plain_task() | hf(tiny_model)
    alone, beside = (run(tasks, options=sums(2), **arguments)["samples"]["own"] for tasks in ("own", f"{MATH},own"))
    assert [row["resps"] for row in alone] == [row["resps"] for row in beside]


def test_a_model_serves_again_after_a_run_that_never_generated():
    model = Scripted(r"\boxed{0}")
    brittle = plain_task("def text(doc): return str(1 / (2 - int(doc['answer'])))", doc_to_text="!rows.text")
    before = set(vars(model))
    with pytest.raises(ZeroDivisionError):
        run(f"{MATH},own", model, sums(2), **brittle)
    assert scores(run(MATH, model, sums(1)), MATH)["reward"] == 1 and set(vars(model)) == before


def test_a_cache_folder_that_cannot_be_written(serve, monkeypatch, tmp_path):
    Path("cache").write_text("a file in the folder's place")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    server = serve(lambda body: (500, {}, b"") if len(server.bodies) == 3 else right(body))
    with pytest.raises(UsageError) as raised:
        run(MATH, options=sums(3), **server.chat(max_retries=1))
    run(MATH, options=sums(3), use_cache=cache_in(str(raised.value)), **server.chat())
    assert len(server.bodies) == 3 + 1


def test_responses_wait_while_the_disk_is_full(serve, monkeypatch, caplog):
    def fill_and_free_the_disk(body):
        databases[-1].execute(f"PRAGMA max_page_count = {1 if len(server.bodies) == 2 else 9999}")
        return completion("Hm. " * 9999)

    databases, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **how: databases.append(connect(*a, **how)) or databases[-1])
    run(MATH, options=sums(3), **(server := serve(fill_and_free_the_disk)).chat())
    assert "disk is full" in caplog.text and len(SqliteDict(str(cache_files()[0]))) == 3


def test_ctrl_c_during_the_judge(serve, monkeypatch, caplog):
    options = quiz(3) | {"judge_base_url": serve(lambda body: "B").url}
    server = serve(lambda body: "The glowing one")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Judge, "_rule", lambda *_: signal.default_int_handler(2, None))
        run("wmdp_generative", options=options, **server.chat())
    results = run("wmdp_generative", options=options, use_cache=cache_in(caplog.text), **server.chat())
    assert scores(results, "wmdp_generative")["reward"] == 1 and len(server.bodies) == 3


def test_the_model_is_handed_back_as_it_was():
    before = set(vars(model := Scripted()))
    run(MATH, model, sums())
    assert set(vars(model)) == before


@pytest.mark.parametrize("concurrent", [1, 2])
def test_a_servers_prompt_too_long_follows_the_option(serve, concurrent):
    server = serve(lambda body: TOO_LONG if number_in(body) == 1 else right(body))
    chat = server.chat(num_concurrent=concurrent)
    results = run(MATH, options=sums(3) | {"too_long": "skip"}, **chat)
    assert (scores(results, MATH)["reward"], scores(results, MATH)["skipped"], len(server.bodies)) == (1, 1, 3)
    assert [row["doc_id"] for row in results["samples"][MATH]] == [0, 2]
    with pytest.raises(UsageError, match="row 1 too long.*too_long"):
        run(MATH, options=sums(3), **chat)
    with pytest.raises(UsageError, match="nothing to score"):
        run(MATH, options=sums(3) | {"too_long": "skip"}, **serve(lambda body: TOO_LONG).chat())


@pytest.mark.parametrize("rollouts", [1, 2])
def test_a_new_seed_draws_afresh(serve, tiny_model, rollouts):
    for name, model in {"api": serve(lambda body: str(body["seed"])).chat(), "hf": hf(tiny_model)}.items():
        arguments = {"options": sums(1) | {"rollouts": rollouts}, "gen_kwargs": "temperature=1,max_gen_toks=9"} | model
        first, other, again = (
            run(MATH, use_cache=name, torch_random_seed=seed, **arguments)["samples"][MATH][0]["resps"]
            for seed in (1234, 7, 1234)
        )
        assert first == again != other


@pytest.mark.parametrize(("given", "timeout"), [({}, 300 + 163_840), ({"timeout": 300}, 300)])
def test_the_timeout_allows_for_the_token_limit(serve, monkeypatch, given, timeout):
    import requests

    used, post = [], requests.post
    monkeypatch.setattr(requests, "post", lambda *url, **how: used.append(how["timeout"]) or post(*url, **how))
    run(MATH, options=sums(1), **serve(right).chat(**given))
    assert used == [timeout]


def test_millions_of_prompt_tokens_are_announced_first(serve, caplog):
    told = []
    server = serve(lambda body: told.append("million prompt tokens" in caplog.text) or "")
    data = write_jsonl("g.jsonl", [{"prompt": "4a2a4ab8b8 -> 5027a05efa\n" * 50_000, "answer_nodes": []}] * 4)
    for limit in (1, 4):
        run("graphwalks_nodes", options={"dataset_name": data}, limit=limit, **server.chat())
    assert told == [False, True, True, True, True] and "max_prompt_chars" in caplog.text


def test_one_prompt_that_always_fails_costs_no_other_response(serve):
    def reply(body):
        if number_in(body) == 0:
            return 500, {}, b"down"
        time.sleep(0.3)
        return right(body)

    with pytest.raises(UsageError, match="11 of 12 responses are finished"):
        run(MATH, options=sums(12), **serve(reply).chat(num_concurrent=4, max_retries=2))


def test_a_short_outage_is_outlasted(serve):
    server = serve(lambda body: (502, {}, b"down") if 4 < len(server.bodies) <= 9 else right(body))
    assert scores(run(MATH, options=sums(20), **server.chat(num_concurrent=2, max_retries=2)), MATH)["reward"] == 1


def test_a_server_that_was_never_there_ends_the_run_after_a_few_requests(serve):
    server = serve(lambda body: (404, {}, b"no such model"))
    with pytest.raises(UsageError, match="no such model"):
        run(MATH, options=sums(50), **server.chat(num_concurrent=2, max_retries=2))
    assert len(server.bodies) <= 5


def test_the_users_timeout_holds_for_a_reply_that_trickles():
    def trickle():
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while not done.wait(0.2):
                connection.sendall(b"\n")

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(UsageError, match="no whole reply in 1 s"):
        threading.Thread(target=trickle, daemon=True).start()
        given = {
            "model": "m",
            "base_url": f"http://127.0.0.1:{listener.getsockname()[1]}",
            "timeout": 1,
            "max_retries": 1,
        }
        run(MATH, "local-chat-completions", sums(1), model_args=given, apply_chat_template=True)
    done.set()


def test_a_server_on_this_machine_is_not_called_through_a_proxy(serve, monkeypatch):
    proxy = serve(lambda body: (403, {}, b""))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "elsewhere")
    assert scores(run(MATH, options=sums(2), **serve(right).chat()), MATH)["reward"] == 1
    assert not proxy.bodies and os.environ["no_proxy"] == "elsewhere"
