include: _graphwalks.yaml
task: graphwalks_nodes
tag: final_answer
kind: nodes
dataset_path: openai/graphwalks
dataset_kwargs:
  revision: be6cc6ecf9b4d495b07d1ff53d2a16598e90fed7
test_split: train
metadata:
  version: 4
