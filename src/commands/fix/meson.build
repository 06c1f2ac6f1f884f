sources += files(
  'command_line.c',
  'fix.c',
  'installers.c',
  'requirements.c',
  'search.c',
  'steps.c',
  'variant.c',
  'workshop.c',
)
