# Draws the README's picture.

library(nrgboost)
set.seed(1)
fit <- nrgboost(
  ~ long + lat,
  quakes,
  num_trees = 100,
  max_leaves = 32,
  control = nrg_control(start = "independent")
)
png("man/figures/sharpening.png", width = 1200, height = 280, res = 96)
par(mfrow = c(1, 4), mar = c(3.5, 3.5, 2, 0.5), mgp = c(2.2, 0.7, 0))
for (num_trees in c(1, 3, 10, 100)) {
  plot(fit, "density", columns = c("long", "lat"), num_trees = num_trees)
  title(paste("Trees:", num_trees))
}
invisible(dev.off())
