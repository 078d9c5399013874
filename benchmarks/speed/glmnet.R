# Time glmnet, answering as worker.py does. A request is one line of R arguments.
suppressMessages(library(glmnet))

load_problem <- function(folder) {
  read <- function(name) {
    file <- file.path(folder, name)
    readBin(file, "double", file.size(file) / 8)
  }
  shape <- read("shape")
  x <- if (file.exists(file.path(folder, "indptr"))) {
    sparseMatrix(read("indices"), p = read("indptr"), x = read("X"), dims = shape, index1 = FALSE)
  } else {
    matrix(read("X"), shape[1])
  }
  model <- readLines(file.path(folder, "model"))
  list(
    folder = folder, x = x, y = read("y"), alphas = read("alphas"), alpha_max = read("alpha_max"),
    family = model[1], intercept = model[2] == "1", cv = model[3] == "1"
  )
}

save_fit <- function(fit, columns, steps, folder) {
  coefs <- as(fit$beta[, columns, drop = FALSE], "TsparseMatrix")
  writeBin(as.double(rbind(coefs@j, coefs@i, coefs@x)), file.path(folder, "coefs"))
  writeBin(as.double(rbind(fit$a0[columns], steps)), file.path(folder, "rows"))
}

cpu <- function() sum(proc.time()[1:2])

answer <- function(folder, tol, limit, lead = 1, ...) {
  if (!identical(problem$folder, folder)) problem <<- load_problem(folder)
  alphas <- problem$alphas
  if (lead > 1) alphas <- problem$alpha_max * (alphas / problem$alpha_max)^(1:lead / lead)
  solve <- function(solver, ...) {
    solver(
      problem$x, problem$y, family = problem$family, lambda = alphas, standardize = FALSE,
      intercept = problem$intercept,
      control = list(thresh = tol, maxit = 1e8, fdev = 0, devmax = 1), ...
    )
  }
  folds <- (seq_along(problem$y) - 1) %% 5 + 1
  cat("start\n")
  start <- cpu()
  calls <- 0
  while (cpu() - start < 0.05) {
    fit <- if (problem$cv) solve(cv.glmnet, foldid = folds, ...) else solve(glmnet, ...)
    calls <- calls + 1
  }
  seconds <- (cpu() - start) / calls
  if (problem$cv) {
    save_fit(fit$glmnet.fit, fit$index[1], fit$index[1] - 1, folder)
  } else {
    columns <- which(seq_along(fit$lambda) >= lead)
    save_fit(fit, columns, columns - lead, folder)
  }
  paste("seconds", seconds)
}

# R loads and compiles code on first use, which must not be timed.
for (family in c("gaussian", "binomial", "poisson")) {
  for (x in list(matrix(rnorm(200), 50), rsparsematrix(50, 4, 0.5))) {
    cv.glmnet(x, rep(0:1, 25), family = family, nfolds = 3, nlambda = 5)
  }
}
problem <- NULL
requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  reply <- tryCatch(
    suppressWarnings(eval(str2lang(sprintf("answer(%s)", line)))),
    error = function(error) paste("failed", gsub("\\s+", " ", conditionMessage(error)))
  )
  cat(reply, "\n", sep = "")
}
