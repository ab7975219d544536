include: ../math/_math.yaml
tag: final_answer_math
test_split: test
