"""From a design to a tuned model: problems, paths, folds, the search and the estimator base."""
