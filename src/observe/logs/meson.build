sources += files(
  'ending.c',
  'explain.c',
  'journal.c',
  'log.c',
  'messages.c',
  'names.c',
)
