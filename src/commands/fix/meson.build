sources += files(
  'command_line.c',
  'fix.c',
  'installers.c',
  'requirements.c',
  'search.c',
  'session.c',
  'steps.c',
  'toml.c',
  'uv.c',
  'uv_settings.c',
  'variant.c',
)
