template:
  bootstrap: 5

reference:
  - title: Fit
    contents: [nrgboost, nrg_control, density_forest, nrg_add_trees, nrgboost-data]
  - title: Ask
    contents: [predict.nrgboost, simulate.nrgboost, logLik.nrgboost, nrg_impute]
  - title: Check
    contents: [summary.nrgboost, plot.nrgboost, nrg_check, nrg_compare]
  - title: Other packages
    contents: [mice.impute.nrgboost, tidy.nrgboost]

articles:
  - title: Manual
    navbar: ~
    contents: [nrgboost, synthetic-and-missing, how-it-works]
  - title: Measurements
    navbar: Measurements
    contents: [density-modelling, sample-quality, speed]
