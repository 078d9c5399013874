"""Several classes, survival times, proportions and the elastic net, beside glmnet."""
