# Fit ashr to each data set in a table with the columns set, y and sigma, and write the fitted priors.
# Usage: Rscript discoveries_peer.R ROWS.csv PRIORS.csv
suppressMessages(library(ashr))
paths <- commandArgs(trailingOnly = TRUE)
priors <- lapply(split(read.csv(paths[1]), ~set), function(rows) {
  prior <- get_fitted_g(ash(rows$y, rows$sigma, mixcompdist = "normal", outputlevel = "fitted_g"))
  data.frame(set = rows$set[1], weight = prior$pi, mean = prior$mean, variance = prior$sd^2)
})
write.csv(do.call(rbind, priors), paths[2], row.names = FALSE)
