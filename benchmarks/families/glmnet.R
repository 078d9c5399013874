# Fits glmnet to each problem in turn: see glmnet.py. Prints a line of the CPU seconds and then
# every alpha's coefficients, class by class, with the intercept first.
suppressMessages(library(glmnet))
input <- file("stdin", "rb")
read <- function(count) readBin(input, "double", count)
while (length(head <- read(7))) {
  family <- c("gaussian", "binomial", "poisson", "multinomial", "cox")[head[1]]
  x <- matrix(read(head[2] * head[3]), head[2])
  if (mean(x != 0) < 0.1) x <- as(x, "CsparseMatrix")
  y <- drop(matrix(read(head[2] * head[4]), head[2]))
  if (family == "cox") colnames(y) <- c("time", "status")
  alphas <- read(head[6])
  folds <- read(head[7])
  fit <- function(solver, ...) solver(x, y, family = family, alpha = head[5], cox.ties = "breslow", ...)
  clock <- system.time(suppressWarnings(
    coefs <- if (length(folds)) {
      coef(fit(cv.glmnet, foldid = folds), s = "lambda.min")
    } else {
      control <- list(thresh = 1e-9, fdev = 0, devmax = 1)
      coef(fit(glmnet, lambda = alphas, standardize = FALSE, control = control))
    }
  ))
  if (is.list(coefs)) coefs <- do.call(rbind, coefs)
  if (family == "cox") coefs <- rbind(0, coefs)
  cat(sprintf("%.17g", c(sum(clock[1:2]), as.matrix(coefs))), "\n")
  flush(stdout())
}
