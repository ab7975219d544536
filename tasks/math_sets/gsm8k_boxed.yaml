include: _set.yaml
task: gsm8k_boxed
dataset_path: openai/gsm8k
dataset_name: main
sample_file: math_sets/sample_gsm8k.jsonl
metadata:
  version: 2
