include: _set.yaml
task: olympiadbench_boxed
dataset_path: math-ai/olympiadbench
doc_to_target: final_answer
sample_file: math_sets/sample_olympiadbench.jsonl
metadata:
  version: 2
