# Fit the R packages to each column of a matrix of samples with sigma = 1, and write the fitted priors.
# Usage: Rscript accuracy_peers.R SAMPLES.csv PRIORS.csv
suppressMessages({library(ashr); library(deconvolveR)})
paths <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(paths[1], header = FALSE)

log_spline <- function(y, df, atom) {
  grid <- seq(min(y), max(y), length.out = 80)
  grid[which.min(abs(grid))] <- 0
  fit <- deconv(grid, y, family = "Normal", pDegree = df, deltaAt = if (atom) 0)
  data.frame(weight = fit$stats[, "g"], mean = grid, variance = 0)
}

peers <- list(
  "ashr, normal" = function(y) {
    prior <- get_fitted_g(ash(y, 1, mixcompdist = "normal", outputlevel = "fitted_g"))
    data.frame(weight = prior$pi, mean = prior$mean, variance = prior$sd^2)
  },
  "deconvolveR, df 5" = function(y) log_spline(y, 5, FALSE),
  "deconvolveR, df 5 and an atom" = function(y) log_spline(y, 5, TRUE),
  "deconvolveR, df 10 and an atom" = function(y) log_spline(y, 10, TRUE)
)

priors <- list()
for (column in seq_along(samples)) for (peer in names(peers)) {
  prior <- tryCatch(suppressWarnings(peers[[peer]](samples[[column]])), error = function(error) NULL)
  if (!is.null(prior)) priors[[length(priors) + 1]] <- cbind(peer, sample = column - 1, prior)
}
write.csv(do.call(rbind, priors), paths[2], row.names = FALSE)
