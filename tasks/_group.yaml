class: !function utils.FinalAnswerGroup
