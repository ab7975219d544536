include: ../_base.yaml
task: graphwalks_nodes
tag: final_answer
kind: nodes
dataset_path: openai/graphwalks
dataset_kwargs:
  revision: be6cc6ecf9b4d495b07d1ff53d2a16598e90fed7
test_split: train
sample_file: graphwalks/sample.jsonl
doc_to_text: "{{problem}}"  # which holds its own instructions
target_delimiter: "\n"
fewshot_config:
  sampler: first_n
  samples: !function graph_examples.samples  # eight small graphs
generation_kwargs:
  until: []
  temperature: 0.0
  max_gen_toks: 16384  # lowered to fit a small context window
metric_list:  # the class adds the others, such as `truncated` and `f1`
  - metric: reward
    aggregation: mean
    higher_is_better: true
metadata:
  version: 5
