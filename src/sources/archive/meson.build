sources += files(
  'compressed.c',
  'spool.c',
  'wheel.c',
  'zip.c',
)
