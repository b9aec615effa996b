"""The steps of the analysis: a module for each file of rules, and a function for each rule.

A step takes a `Job`, reads what earlier steps wrote, calls the library, and writes. Snakemake and
`Study` both run these functions. A module's `run` is what `Study` calls for the whole stage.

Steps of one module may run in different conda environments. So a library that only some of them
have is imported in the step that needs it.
"""
