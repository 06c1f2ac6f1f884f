sources += files(
  'caches.c',
  'kernels.c',
  'loading.c',
  'packages.c',
  'remedies.c',
  'verdict.c',
)
