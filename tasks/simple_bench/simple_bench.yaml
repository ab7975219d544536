include: [../_base.yaml, ../_letter_examples.yaml]
task: simple_bench
tag: final_answer
kind: simple_bench
dataset_path: https://raw.githubusercontent.com/simple-bench/SimpleBench/fbc2e429085bdedad7d1a236d2bc9bc18c95f16e/simple_bench_public.json
sha256: 4ea0bb96b35f61c97dbf5a7dc059986398441f0cbb17fa709ae2b0e9ba4f76e4
sample_file: simple_bench/sample.jsonl
description: >-
  Choose the option that is most likely true in real life. Reason step by step, then end with the line
  "Final Answer: X", where X is the letter of one option.
doc_to_text: "Question: {{problem}}{{lettered_choices}}\n\nReasoning:"
generation_kwargs:
  until: ["\nQuestion:"]  # dropped under a chat template
  temperature: 0.0
  max_gen_toks: 16384  # lowered to fit a small context window
metric_list:  # the class adds the others, such as `truncated`
  - metric: reward
    aggregation: mean
    higher_is_better: true
metadata:
  version: 5
