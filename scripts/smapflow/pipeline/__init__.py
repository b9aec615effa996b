"""All that knows of Snakemake: the command, the config, costs and reruns."""
