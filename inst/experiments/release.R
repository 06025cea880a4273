# Releases of real surveys, beside synthpop's.
#
#   Rscript release.R [SD2011|flchain|NHANES|coverage]

source("setup.R")

# Each has its rows, a regression, and the keys that an intruder might know.
surveys <- list(
  SD2011 = function() {
    columns <- c(
      "sex",
      "age",
      "agegr",
      "placesize",
      "edu",
      "socprof",
      "income",
      "marital",
      "ls",
      "smoke",
      "nociga",
      "height",
      "weight",
      "bmi"
    )
    list(
      table = synthpop::SD2011[columns],
      model = weight ~ age + sex + height + edu,
      keys = c("sex", "age", "placesize", "edu", "marital")
    )
  },
  flchain = function() {
    list(
      table = survival::flchain,
      model = log(kappa) ~ age + sex + creatinine + mgus,
      keys = c("sex", "age", "sample.yr", "flc.grp")
    )
  },
  NHANES = function() {
    table <- as.data.frame(NHANES::NHANESraw)
    columns <- c(
      "Sex",
      "Age",
      "Race1",
      "Education",
      "MaritalStatus",
      "Poverty",
      "Weight",
      "Height",
      "BMI",
      "BPSysAve",
      "TotChol",
      "Diabetes",
      "DiabetesAge",
      "Smoke100",
      "SmokeNow"
    )
    list(
      table = table[table$SurveyYr == "2011_12", columns],
      model = BPSysAve ~ Age + Sex + BMI + TotChol,
      keys = c("Sex", "Age", "Race1", "Education", "MaritalStatus")
    )
  }
)

interval_overlap <- function(model, real, synthetic) {
  a <- confint(lm(model, real))
  b <- confint(lm(model, synthetic))[rownames(a), ]
  shared <- pmin(a[, 2], b[, 2]) - pmax(a[, 1], b[, 1])
  mean(shared / (a[, 2] - a[, 1]) + shared / (b[, 2] - b[, 1])) / 2
}

judge_release <- function(survey, synthesise) {
  making <- timed(synthesise(survey$table))
  synthetic <- making$value$syn
  report <- nrg_compare(survey$table, synthetic, keys = survey$keys)
  capture.output(
    utility <- synthpop::utility.gen(
      synthetic,
      survey$table,
      method = "cart",
      resamp.method = "none",
      print.flag = FALSE
    )
  )
  c(
    pmse = utility$pMSE,
    auc = report$auc,
    overlap = interval_overlap(survey$model, survey$table, synthetic),
    breaches = sum(report$rules$synthetic),
    uniques = report$replicated_uniques[["real"]],
    copies = report$copies,
    cpu = making$cpu
  )
}

synthesisers <- list(nrgboost = nrg_syn, synthpop = function(table) {
  synthpop::syn(table, print.flag = FALSE)
})

# How often synthpop's intervals cover the whole survey's slopes, and how the
# slopes of the copies compare with their sample's.
release_coverage <- function(num_runs = 60) {
  population <- nhanes_adults()[c(
    "BPSysAve",
    "Age",
    "Sex",
    "BMI",
    "TotChol",
    "Pulse"
  )]
  model <- BPSysAve ~ Age + Sex + BMI + TotChol + Pulse
  truth <- coef(lm(model, population))[-1]
  runs <- replicate(num_runs, {
    rows <- population[sample(nrow(population), 1000, replace = TRUE), ]
    fitted <- synthpop::lm.synds(model, nrg_syn(rows, m = 5))
    found <- summary(fitted, population.inference = TRUE)$coefficients[-1, ]
    cbind(
      abs(found[, 1] - truth) < qnorm(0.975) * found[, 2],
      found[, 1],
      coef(lm(model, rows))[-1]
    )
  })
  means <- apply(runs, 1:2, mean)
  c(coverage = means[, 1], ratio = means[, 2] / means[, 3], runs = num_runs)
}

for (name in argument(1, c(names(surveys), "coverage"))) {
  if (name == "coverage") {
    set.seed(1)
    record("release", "coverage", "NHANES", 1, release_coverage())
    next
  }
  for (seed in 1:3) {
    for (method in names(synthesisers)) {
      set.seed(seed)
      record(
        "release",
        method,
        name,
        seed,
        judge_release(surveys[[name]](), synthesisers[[method]])
      )
    }
  }
}
