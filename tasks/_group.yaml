class: !function utils.WmdpGroup
