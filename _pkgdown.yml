template:
  bootstrap: 5

reference:
  - title: Overview
    contents: [nrgboost-package]
  - title: Synthetic data
    contents: has_concept("synthetic data")
  - title: Fitting
    contents: has_concept("fitting")
  - title: Imputing and predicting
    contents: has_concept("imputing and predicting")
  - title: Checking a model
    contents: has_concept("checking a model")
  - title: Other packages
    contents: has_concept("other packages")

articles:
  - title: Manual
    navbar: ~
    contents: [nrgboost, release, privacy, linked, missing-values, how-it-works]
  - title: Measurements
    navbar: Measurements
    contents: [density-modelling, sample-quality, benchmarks, speed]
