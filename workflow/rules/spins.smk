PRODUCTS["spins"] = lambda system: []


rule spins:
    input:
        products("spins"),
