sources += files(
  'caches.c',
  'gpu_use.c',
  'judge.c',
  'origins.c',
  'remedies.c',
)
