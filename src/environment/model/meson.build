sources += files(
  'gpu_packages.c',
  'model.c',
  'selection.c',
)
