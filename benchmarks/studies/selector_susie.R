# Fits susieR to each problem in turn. Reads n, p, L, the coverage, X and y as doubles, and
# prints a line: the CPU seconds, then each credible set, with columns counted from zero.
suppressMessages(library(susieR))
input <- file("stdin", "rb")
while (length(size <- readBin(input, "double", 4))) {
  X <- matrix(readBin(input, "double", size[1] * size[2]), size[1])
  y <- readBin(input, "double", size[1])
  clock <- system.time(
    fit <- suppressWarnings(suppressMessages(susie(X, y, L = size[3], coverage = size[4])))
  )
  sets <- vapply(fit$sets$cs, function(set) paste(set - 1, collapse = ","), "")
  cat(clock[["user.self"]] + clock[["sys.self"]], sets, "\n")
  flush(stdout())
}
