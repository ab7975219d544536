include: [../_base.yaml, ../_math_examples.yaml]
task: aime26_boxed
tag: final_answer_math
kind: math
dataset_path: math-ai/aime26
test_split: test
sample_file: math_sets/sample_aime26.jsonl
description: 'Solve the problem. Reason step by step, then put your final answer in \boxed{}.'
doc_to_text: "Problem: {{problem}}\n\nSolution:"
repeats: 32  # papers report avg@32 on so few problems. One, if you ask for greedy decoding
generation_kwargs:
  until: ["\nProblem:"]  # dropped under a chat template
  temperature: 0.6
  top_p: 0.95
  max_gen_toks: 16384  # lowered to fit a small context window
metric_list:  # the class adds the others, such as `truncated`, pass@k and maj@32
  - metric: reward
    aggregation: mean
    higher_is_better: true
metadata:
  version: 3
