task: my_sums
class: !function custom_metrics.harness.FinalAnswerTask
kind: math
dataset_path: sums.csv  # beside this file; or a folder, or a name on the hub
description: 'Reason step by step, then put your final answer in \boxed{}.'
doc_to_text: "{{exercise}}"
doc_to_target: result
