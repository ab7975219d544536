"""The real verl's config and loader. It pins its own transformers, so `make test-verl` gives it an environment."""

import re
from pathlib import Path

import hydra
from verl.trainer.ppo.reward import get_custom_reward_fn


def test_the_settings_in_the_docs_load_our_reward():
    page = (Path(__file__).parents[1] / "docs/extending.md").read_text()
    settings = re.search(r"^reward\.custom.*", page, re.M)[0].split()
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        score = get_custom_reward_fn(hydra.compose("ppo_trainer", settings))
    row = {"data_source": "sums", "ground_truth": "1/2", "extra_info": {"question": "Halve 1."}}
    assert [score(solution_str=text, **row) for text in ("#### 0.5", "#### 0.7")] == [1, 0]
