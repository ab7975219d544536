include: ../_base.yaml
task: gsm8k_boxed
tag: final_answer_math
kind: math
dataset_path: openai/gsm8k
dataset_name: main
test_split: test
sample_file: math_sets/sample_gsm8k.jsonl
description: 'Solve the problem. Reason step by step, then put your final answer in \boxed{}.'
doc_to_text: "Problem: {{problem}}\n\nSolution:"
fewshot_config:
  sampler: first_n
  samples: !function gsm8k_examples.samples  # the usual eight
generation_kwargs:
  until: ["\nProblem:"]  # dropped under a chat template
  temperature: 0.0
  max_gen_toks: 16384  # lowered to fit a small context window
metric_list:  # the class adds the others, such as `truncated`
  - metric: reward
    aggregation: mean
    higher_is_better: true
metadata:
  version: 3
