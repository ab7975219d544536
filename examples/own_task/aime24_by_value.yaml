task: aime24_by_value
dataset_path: Maxwell-Jia/AIME_2024
test_split: train
doc_to_text: '{{Problem}} Put your final answer in \boxed{}.'
doc_to_target: Answer
generation_kwargs: {until: ["</s>"], max_gen_toks: 16384}
metric_list:
  - metric: !function custom_metrics.math_match
    aggregation: mean
    higher_is_better: true
