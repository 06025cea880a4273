template:
  bootstrap: 5

reference:
  - title: Fit
    contents: [nrgboost, nrgboost-linked, nrgboost-data, nrg_rules, nrg_control, nrg_add_trees, density_forest]
  - title: Synthesise
    contents: [nrg_syn, simulate.nrgboost, nrg_compare]
  - title: Impute and predict
    contents: [nrg_impute, predict.nrgboost, fitted.nrgboost, nrg_expect, nrg_importance, logLik.nrgboost]
  - title: Check
    contents: [summary.nrgboost, plot.nrgboost, nrg_check]
  - title: Other packages
    contents: [mice.impute.nrgboost, tidy.nrgboost]

articles:
  - title: Manual
    navbar: ~
    contents: [nrgboost, release, linked, missing-values, how-it-works]
  - title: Measurements
    navbar: Measurements
    contents: [density-modelling, sample-quality, benchmarks, speed]
