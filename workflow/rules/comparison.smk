PRODUCTS["comparison"] = lambda system: []


rule comparison:
    input:
        products("comparison"),
