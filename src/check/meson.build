sources += files(
  'command.c',
  'nodes.c',
  'settings.c',
)
