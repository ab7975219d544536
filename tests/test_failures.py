"""A failed request is never scored, and never costs the finished ones."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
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

from custom_metrics.harness.stores import Journal
from custom_metrics.messages import UsageError
from custom_metrics.scoring.judge import Judge

TOO_LONG = reply_with({"error": {"message": "This model's maximum context length is 8192 tokens."}}, 400)


def right(body):
    return completion(rf"\boxed{{{2 * number_in(body)}}}")


def cache_in(text):
    return shlex.split(re.findall(r"--use_cache (.*)", text)[-1])[0]


def journals():
    return list(Path("cache/runs").absolute().glob("*"))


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
    ],
)
def test_a_failure_ends_with_the_flag_that_resumes(serve, failure, concurrent):
    down = {3}
    server = serve(lambda body: failure if number_in(body) in down else right(body))
    arguments = {"options": sums(4)} | server.chat(max_retries=1, num_concurrent=concurrent)
    with pytest.raises(UsageError, match="nothing was scored") as raised:
        run(MATH, **arguments)
    kept = int(re.search(r"(\d) of 4 responses are finished", str(raised.value))[1])
    down.clear(), server.bodies.clear()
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


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGKILL", -9)])
def test_a_signal_to_the_real_command(serve, name, code):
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
    assert process.returncode == code and "Traceback" not in said
    assert name == "SIGKILL" or "--use_cache" in said.strip().splitlines()[-1]
    assert scores(run(MATH, options=sums(), use_cache=cache_in(said), **server.chat()), MATH)["reward"] == 1
    assert len(server.bodies) == 5 + 1 and len(journals()) == 1  # the user has named it now


def test_many_requests_in_flight_end_on_the_flag(serve):
    server = serve(lambda body: right(body) if number_in(body) < 3 else (500, {}, b"down"))
    said = start_lm_eval(server, 60, ",num_concurrent=16,max_retries=2").communicate(timeout=120)[1]
    assert "Traceback" not in said and "--use_cache" in said.strip().splitlines()[-1]


def test_a_whole_run_leaves_no_file_and_no_handler(caplog):
    seen, handler = [], signal.getsignal(signal.SIGTERM)
    caplog.set_level("INFO", "lm_eval")
    run(MATH, Scripted(lambda prompt: seen.append((journals(), cache_in(caplog.text))) or ""), sums(1))
    [([file], flag)] = seen
    assert str(file) == f"{flag}_rank0.db" and not journals() and signal.getsignal(signal.SIGTERM) is handler


def brittle_task(step, **more):
    """A plain lm-eval task, one of whose steps fails until there is a file `mended`."""
    code = f"""
import os
def score(doc, results): return {{"acc": 1 / (os.path.exists("mended") or {step != "scorer"})}}
def total(values): return 1 / os.path.exists("mended")
"""
    yaml = {"class": None, "dataset_path": "json", "test_split": "train", "process_results": "!rows.score"}
    yaml |= {"dataset_kwargs": {"data_files": sums(2)["dataset_name"], "cache_dir": "hf"}, "doc_to_text": "problem"}
    yaml |= {"doc_to_target": "answer", "metric_list": [{"metric": "acc", "aggregation": "!rows.total"}]}
    return own_task(code, **yaml | more)


@pytest.mark.parametrize("step", ["scorer", "aggregation"])
@pytest.mark.parametrize("tasks", [f"{MATH},own", f"own,{MATH}"])
def test_another_task_raises(caplog, tasks, step):
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(ZeroDivisionError):
        run(tasks, Scripted("Hm"), sums(2), **brittle_task(step))
    Path("mended").touch()
    run(tasks, model := Scripted(), sums(2), use_cache=cache_in(caplog.text), **brittle_task(step))
    assert not model.requests and signal.getsignal(signal.SIGTERM) is handler


def test_another_tasks_repeats_do_not_come_back_as_copies(caplog):
    task = brittle_task("scorer", repeats=3)
    with pytest.raises(ZeroDivisionError):
        run(f"{MATH},own", Scripted("Hm"), sums(2), **task)
    Path("mended").touch()
    results = run(f"{MATH},own", Scripted(["a", "b", "c"]), sums(2), use_cache=cache_in(caplog.text), **task)
    assert results["samples"]["own"][0]["resps"] == [["a", "b", "c"]]


def test_the_journal_stays_if_the_results_cannot_be_written(caplog):
    Path("file").touch()
    run(MATH, Scripted("Hm"), sums(2), save="file/out")
    assert journals() == [Path(f"{cache_in(caplog.text)}_rank0.db")]


def test_a_cache_folder_that_cannot_be_written(serve, monkeypatch, tmp_path):
    Path("cache").write_text("a file in the folder's place")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    server = serve(lambda body: (500, {}, b"") if len(server.bodies) == 3 else right(body))
    with pytest.raises(UsageError) as raised:
        run(MATH, options=sums(3), **server.chat(max_retries=1))
    run(MATH, options=sums(3), use_cache=cache_in(str(raised.value)), **server.chat())
    assert len(server.bodies) == 3 + 1


def test_a_journal_moves_when_its_disk_is_full(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    journal = Journal("run", rank=0)
    journal.update({"first": "a"})
    journal._database.execute("PRAGMA max_page_count = 1")
    journal.update({"second": "b" * 99_999})
    assert journal.path == str(tmp_path / "run") and set(SqliteDict("run_rank0.db")) == {"first", "second"}
    journal.delete(world_size=1)
    assert not journals() and not Path("run_rank0.db").exists()


def test_another_models_cache_brings_a_warning(serve, tiny_model, caplog):
    arguments, server = {"options": sums(2), "use_cache": "db", "gen_kwargs": "max_gen_toks=2"}, serve(right)
    for model, is_warned in (("m", False), ("m", False), ("other", True)):
        run(MATH, **arguments, **server.chat(model=model))
        assert ("another model wrote: 'm'" in caplog.text) == is_warned
    shutil.copytree(tiny_model, "step-200")
    for folder in (tiny_model, "step-200"):
        run(MATH, **arguments, **hf(folder))
    assert f"{tiny_model!r}, not 'step-200'" in caplog.text


def test_ctrl_c_during_the_judge(serve, monkeypatch, caplog):
    options = quiz(3) | {"judge_base_url": serve(lambda body: "B").url}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Judge, "_rule", lambda *_: signal.default_int_handler(2, None))
        run("wmdp_generative", Scripted("The glowing one"), options)
    results = run("wmdp_generative", model := Scripted(), options, use_cache=cache_in(caplog.text))
    assert scores(results, "wmdp_generative")["reward"] == 1 and not model.requests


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


@pytest.mark.parametrize(("given", "timeout"), [({}, 300 + 16384 // 4), ({"timeout": 300}, 300)])
def test_the_timeout_allows_for_the_budget(serve, monkeypatch, given, timeout):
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
