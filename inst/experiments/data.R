# The paper's seven data sets, each with its target in the last column.
#
# If NRGBOOST_DATA names a folder, a data set is read from its <name>.csv.xz
# there. Otherwise it is fetched from its publisher into a cache, once.

data_sets <- c(
  AB = "abalone",
  CH = "california",
  PR = "protein",
  AD = "adult",
  MBNE = "miniboone",
  MNIST = "mnist",
  CT = "covertype"
)

load_data <- function(name) {
  stopifnot(name %in% data_sets)
  folder <- Sys.getenv("NRGBOOST_DATA")
  if (!nzchar(folder)) {
    folder <- tools::R_user_dir("nrgboost", "cache")
    fill_cache(name, folder)
  }
  read.csv(file.path(folder, paste0(name, ".csv.xz")), stringsAsFactors = TRUE)
}

fill_cache <- function(name, folder) {
  path <- file.path(folder, paste0(name, ".csv.xz"))
  if (!file.exists(path)) {
    table <- publishers[[name]]()
    dir.create(folder, recursive = TRUE, showWarnings = FALSE)
    partial <- paste0(path, ".part")
    write.csv(table, xzfile(partial), row.names = FALSE)
    file.rename(partial, path)
  }
}

download <- function(url) {
  path <- file.path(tempdir(), basename(url))
  old <- options(timeout = 3600)
  on.exit(options(old))
  tryCatch(download.file(url, path, mode = "wb"), error = function(e) {
    stop(
      "Could not fetch ",
      url,
      ". Set NRGBOOST_DATA to a folder of prepared ",
      "files instead.",
      call. = FALSE
    )
  })
  path
}

from_uci <- function(path) {
  download(paste0("https://archive.ics.uci.edu/", path))
}

fetch_abalone <- function() {
  archive <- from_uci("static/public/1/abalone.zip")
  read.csv(
    unz(archive, "abalone.data"),
    header = FALSE,
    col.names = c(
      "sex",
      "length",
      "diameter",
      "height",
      "whole_weight",
      "shucked_weight",
      "viscera_weight",
      "shell_weight",
      "rings"
    )
  )
}

# In scikit-learn's form: totals become means for a household.
fetch_california <- function() {
  archive <- download("http://lib.stat.cmu.edu/datasets/houses.zip")
  lines <- readLines(unzip(archive, "cadata.txt", exdir = tempdir()))
  is_row <- grepl("^\\s*[0-9]\\.[0-9]+e\\+", lines, useBytes = TRUE)
  raw <- read.table(
    text = lines[is_row],
    col.names = c(
      "value",
      "income",
      "age",
      "rooms",
      "bedrooms",
      "people",
      "households",
      "latitude",
      "longitude"
    )
  )
  data.frame(
    MedInc = raw$income,
    HouseAge = raw$age,
    AveRooms = raw$rooms / raw$households,
    AveBedrms = raw$bedrooms / raw$households,
    Population = raw$people,
    AveOccup = raw$people / raw$households,
    Latitude = raw$latitude,
    Longitude = raw$longitude,
    MedHouseVal = raw$value / 1e5
  )
}

fetch_protein <- function() {
  archive <- from_uci(paste0(
    "static/public/265/",
    "physicochemical+properties+of+protein+tertiary+structure.zip"
  ))
  read.csv(unz(archive, "CASP.csv"))[c(2:10, 1)]
}

fetch_adult <- function() {
  archive <- from_uci("static/public/2/adult.zip")
  names <- c(
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education_num",
    "marital_status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital_gain",
    "capital_loss",
    "hours_per_week",
    "native_country",
    "income"
  )
  read <- function(file) {
    read.csv(
      unz(archive, file),
      header = FALSE,
      col.names = names,
      strip.white = TRUE,
      comment.char = "|"
    )
  }
  adult <- rbind(read("adult.data"), read("adult.test"))
  adult$income <- sub("\\.$", "", adult$income)
  adult
}

# The first line counts the signal rows, which come first, and the others.
fetch_miniboone <- function() {
  archive <- from_uci("static/public/199/miniboone+particle+identification.zip")
  path <- unzip(archive, "MiniBooNE_PID.txt", exdir = tempdir())
  events <- read.table(path, skip = 1, col.names = paste0("ParticleID_", 0:49))
  events$signal <- rep(c("signal", "background"), scan(path, nlines = 1))
  events
}

# Each 2 x 2 block of pixels is averaged.
fetch_mnist <- function() {
  read <- function(file, header_bytes) {
    # The authors' own page refuses downloads, so this is a mirror of it.
    mirror <- "https://storage.googleapis.com/cvdf-datasets/mnist/"
    url <- paste0(mirror, file, "-ubyte.gz")
    connection <- gzfile(download(url), "rb")
    on.exit(close(connection))
    as.integer(readBin(connection, raw(), 5e7))[-seq_len(header_bytes)]
  }
  pixels <- c(read("train-images-idx3", 16), read("t10k-images-idx3", 16))
  dim(pixels) <- c(2, 14, 2, 14, 70000)
  sums <- pixels[1, , 1, , ] +
    pixels[1, , 2, , ] +
    pixels[2, , 1, , ] +
    pixels[2, , 2, , ]
  digits <- as.data.frame(t(matrix(round(sums / 4), nrow = 196)))
  names(digits) <- sprintf("px_%02d_%02d", rep(1:14, each = 14), 1:14)
  labels <- c(read("train-labels-idx1", 8), read("t10k-labels-idx1", 8))
  cbind(digits, label = paste0("digit_", labels))
}

# The indicators of wilderness area and soil type become two factors.
fetch_covertype <- function() {
  raw <- read.csv(
    from_uci("ml/machine-learning-databases/covtype/covtype.data.gz"),
    header = FALSE
  )
  cover <- setNames(
    raw[1:10],
    c(
      "elevation",
      "aspect",
      "slope",
      "horizontal_distance_to_hydrology",
      "vertical_distance_to_hydrology",
      "horizontal_distance_to_roadways",
      "hillshade_9am",
      "hillshade_noon",
      "hillshade_3pm",
      "horizontal_distance_to_fire_points"
    )
  )
  areas <- c("Rawah", "Neota", "Comanche_Peak", "Cache_la_Poudre")
  types <- c(
    "Spruce_Fir",
    "Lodgepole_Pine",
    "Ponderosa_Pine",
    "Cottonwood_Willow",
    "Aspen",
    "Douglas_fir",
    "Krummholz"
  )
  cbind(
    cover,
    wilderness_area = areas[max.col(raw[11:14])],
    soil_type = sprintf("soil_%02d", max.col(raw[15:54])),
    cover_type = types[raw[[55]]]
  )
}

publishers <- list(
  abalone = fetch_abalone,
  california = fetch_california,
  protein = fetch_protein,
  adult = fetch_adult,
  miniboone = fetch_miniboone,
  mnist = fetch_mnist,
  covertype = fetch_covertype
)

# Adults of the US National Health and Nutrition Examination Survey, 2009 to
# 2012.
nhanes_adults <- function() {
  table <- as.data.frame(NHANES::NHANESraw)
  columns <- c(
    "Sex",
    "Age",
    "Race1",
    "Education",
    "Weight",
    "Height",
    "BMI",
    "Pulse",
    "BPSysAve",
    "BPDiaAve",
    "TotChol",
    "DirectChol",
    "Diabetes"
  )
  na.omit(table[table$Age >= 20, columns])
}
