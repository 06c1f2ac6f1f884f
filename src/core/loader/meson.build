sources += files(
  'bind.c',
  'library.c',
  'locate.c',
  'open.c',
  'process.c',
  'refusals.c',
  'windows.c',
)
