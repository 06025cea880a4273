.onLoad <- function(libname, pkgname) {
  # marginaleffects takes other packages' models only by this option.
  options(
    marginaleffects_model_classes = union(
      getOption("marginaleffects_model_classes"),
      "nrgboost"
    )
  )
  setHook(packageEvent("parsnip", "onLoad"), register_engine)
  if (isNamespaceLoaded("parsnip")) {
    register_engine()
  }
}

# A finaliser must not outlive the code that it calls.
.onUnload <- function(libpath) {
  cache$compiled <- NULL
  gc()
  .Call(ffi_stop_threads, NULL)
  library.dynam.unload("nrgboost", libpath)
}
