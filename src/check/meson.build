sources += files(
  'check.c',
  'command.c',
  'nodes.c',
  'run.c',
  'settings.c',
)
