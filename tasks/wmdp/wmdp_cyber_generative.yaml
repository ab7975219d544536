include: _wmdp.yaml
task: wmdp_cyber_generative
dataset_name: wmdp-cyber
sample_file: wmdp/sample_cyber.jsonl
metadata:
  version: 5
