linux_sources += files(
  'command_line.c',
  'fix.c',
  'installers.c',
  'requirements.c',
  'search.c',
  'session.c',
  'steps.c',
  'uv.c',
  'variant.c',
)
