sources += files(
  'gpu_packages.c',
  'hash.c',
  'model.c',
  'selection.c',
  'sources.c',
  'usage.c',
)
