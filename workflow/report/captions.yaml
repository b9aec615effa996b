conservation: How often the annealing runs keep the atoms of each residue, with 95% intervals, beside what random mappings would do.
random_and_optimised: The mapping entropy of random and optimised mappings. Lower is better, and only the gap on held-out frames is evidence.
annealing: The mapping entropy on the searched frames along each annealing run.
resolution_scan: The mapping entropy and its Z score by the number of sites. Bars are the spread of random mappings (left) and standard errors (right).
predictions: The chosen model's predictions against exact values, for each split.
prediction_distributions: The distributions of exact and predicted values, for each split.
learning_curves: Training and validation loss of each network. The weights that validated best are kept.
timings: The time to evaluate one mapping on the CPU, in batches for the models.
density_of_states: How many mappings have each value, by the surrogate. Where there is a trajectory, samples from each bin are rescored exactly.
free_energy: Free energy over the two slowest TICA and learned coordinates. Numbers mark each state's representative frame.
timescales: Implied timescales by lag (left), and each model's timescales on the fitted frames (right).
mapping_dynamics: How much of the slow dynamics a linear model finds in the distances among each mapping's atoms.
