"""A stated setting takes effect, or stops the run."""

import shutil

import pytest
import transformers
from helpers import MATH, ROOT, Scripted, completion, hf, records, reply_with, run, scores, sent, sums, write_jsonl

from custom_metrics.messages import UsageError


def test_streaming_is_refused_before_any_request(serve):
    server = serve(lambda body: "")
    for how in (server.chat() | {"gen_kwargs": "stream=true"}, server.chat(stream=True)):
        with pytest.raises(UsageError, match="stream=true"):
            run(MATH, options=sums(), **how)
    assert not server.bodies


def test_a_prompt_that_is_too_long_names_max_length(tiny_model):
    options = {"dataset_name": write_jsonl("long.jsonl", [{"problem": "x" * 2000, "answer": 1}])}
    with pytest.raises(UsageError, match="too long.*YaRN.*max_length"):
        run(MATH, options=options, **hf(tiny_model))


def test_only_maths_training_split_says_that_it_is_one(caplog):
    run(f"{MATH},{MATH}_500", Scripted(), {"sample": True})
    run(MATH, Scripted(), sums())
    [notice] = [message for message in caplog.messages if "training split" in message]
    assert "MATH-500" in notice


SWITCHED = "{% if enable_thinking is false %}<think></think>{% endif %}"  # as Qwen3's template ends


@pytest.fixture
def ending_in(tiny_model):
    def checkpoint(ending):
        tokenizer = transformers.AutoTokenizer.from_pretrained(shutil.copytree(tiny_model, "model"))
        tokenizer.chat_template += ending
        tokenizer.save_pretrained("model")
        return "model"

    return checkpoint


def first_prompt(task=MATH, options=None, **how):
    results = run(task, options=sums(1) | (options or {}), gen_kwargs="max_gen_toks=1", apply_chat_template=True, **how)
    return results["samples"][task][0]["arguments"][0][0]


def test_the_thinking_switch_reaches_a_local_template(ending_in):
    folder = ending_in(SWITCHED)
    assert first_prompt(**hf(folder)).endswith("[assistant]")
    assert first_prompt(**hf(folder, enable_thinking=False)).endswith("</think>")
    assert first_prompt(options={"enable_thinking": False}, **hf(folder)).endswith("</think>")


def test_and_the_template_that_lm_eval_applies_for_a_server(ending_in, serve):
    server, folder = serve(lambda body: "2"), ending_in(SWITCHED)
    arguments = {"model": folder, "base_url": server.url, "tokenizer_backend": "huggingface", "enable_thinking": False}
    assert first_prompt(model="local-completions", model_args=arguments).endswith("</think>")
    assert "chat_template_kwargs" not in server.bodies[0]


@pytest.mark.parametrize("concurrent", [1, 3])
def test_and_a_chat_server_whose_cache_keeps_the_two_modes_apart(serve, concurrent):
    def reply(body):
        thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
        return completion(r"<think>Let me add.</think>\boxed{0}" if thinks else r"<think>\n</think>\boxed{-1}")

    server = serve(reply)
    for switch, reward in ((None, 0.5), (False, 0), (True, 0.5)):
        how = server.chat(enable_thinking=switch, num_concurrent=concurrent)
        results = run(MATH, options=sums(2), use_cache="db", **how)
        assert scores(results, MATH)["reward"] == reward
        assert records(results, MATH)[0]["options"]["enable_thinking"] is switch
    assert sent(results)["request"]["chat_template_kwargs"] == {"enable_thinking": True}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (completion("<think>Let me add.</think>0"), "reasons although.* 0 of 5"),
        (completion("0", reasoning_content="Let me add."), "reasons although.* 0 of 5"),
        (reply_with({"error": "Unknown parameter: 'chat_template_kwargs'"}, 400), "carries enable_thinking"),
    ],
)
@pytest.mark.parametrize("concurrent", [1, 3])
def test_a_server_that_cannot_honour_it_stops_the_run(serve, reply, message, concurrent):
    how = serve(lambda body: reply).chat(enable_thinking=False, max_retries=1, num_concurrent=concurrent)
    with pytest.raises(UsageError, match=message):
        run(MATH, options=sums(), **how)


@pytest.mark.parametrize(
    ("ending", "switch", "how", "message"),
    [
        (SWITCHED, False, {"apply_chat_template": False}, "Add --apply_chat_template"),
        (SWITCHED, 0, {}, "true or false"),
        (SWITCHED, False, {"options": {"use_think": True, "sample": True}}, "use_think"),
        ("<think>", False, {}, "no such switch"),
        ("", False, {}, "no such switch"),
    ],
)
def test_so_does_a_local_model_that_cannot(ending_in, ending, switch, how, message):
    how = {"options": sums(1), "apply_chat_template": True} | how
    with pytest.raises(UsageError, match=message):
        run(MATH, **hf(ending_in(ending), enable_thinking=switch), **how)


def test_a_template_that_always_thinks_may_be_asked_to(ending_in):
    assert first_prompt(**hf(ending_in("<think>"), enable_thinking=True, think_end_token="</think>"))


@pytest.mark.parametrize(
    ("group", "counts", "sampling", "limits", "switch"),
    [
        ("deepseek_r1", 64 + 64, (0.6, 0.95, None), {32768}, None),
        ("qwen3_thinking", 32 + 32 + 1, (0.6, 0.95, 20), {32768, 38912}, None),
        ("qwen3_non_thinking", 32 + 32 + 1, (0.7, 0.8, 20), {32768}, {"enable_thinking": False}),
    ],
)
def test_a_published_set_up_reaches_the_model(serve, group, counts, sampling, limits, switch):
    server = serve(lambda body: "")
    run(group, options={"sample": True}, include=[ROOT / "examples"], limit=1, **server.chat())
    assert len(server.bodies) == counts and {body["max_tokens"] for body in server.bodies} == limits
    for body in server.bodies:
        [message] = body["messages"]
        assert message["content"].endswith(r"within \boxed{}.") and body.get("chat_template_kwargs") == switch
        assert (body["temperature"], body["top_p"], body.get("top_k")) == sampling


def test_a_yamls_switch_also_serves_a_model_that_never_thinks(ending_in):
    assert first_prompt(options={"enable_thinking": False}, **hf(ending_in(""))).endswith("[assistant]")


@pytest.mark.parametrize("given", [{"chat_template_args": {"enable_thinking": False}}, {"presence_penalty": 1.5}])
def test_model_args_that_a_server_would_never_get_stop_the_run(serve, given):
    with pytest.raises(UsageError, match="never sends"):
        run(MATH, options=sums(), **serve(lambda body: "").chat(**given))


def test_a_reply_that_was_cut_off_does_not_show_that_the_server_obeys(serve):
    first, later = completion("Let me add", "length"), completion("Let me add these.</think>0")
    server = serve(lambda body: first if len(server.bodies) == 1 else later)
    with pytest.raises(UsageError, match="reasons although"):
        run(MATH, options=sums(), gen_kwargs="enable_thinking=False", **server.chat())
