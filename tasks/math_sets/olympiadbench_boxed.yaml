include: [../_base.yaml, ../_math_examples.yaml]
task: olympiadbench_boxed
tag: final_answer_math
kind: math
dataset_path: math-ai/olympiadbench
test_split: test
sample_file: math_sets/sample_olympiadbench.jsonl
description: 'Solve the problem. Reason step by step, then put your final answer in \boxed{}.'
doc_to_text: "Problem: {{problem}}\n\nSolution:"
doc_to_target: final_answer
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
