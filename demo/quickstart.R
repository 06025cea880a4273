library(nrgboost)
set.seed(1)
fit <- nrgboost(Species ~ ., iris)
fit

# Any column can be predicted from the others.
flowers <- iris[c(1, 51, 101), ]
predict(fit, flowers, type = "prob")
predict(fit, flowers, "Petal.Width", type = "quantile")

# Synthetic rows, and the log-likelihood.
simulate(fit, 5)
logLik(fit)
