sources += files(
  'select.c',
)
