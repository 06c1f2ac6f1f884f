sources += files(
  'file.c',
  'parallel.c',
  'request.c',
)
linux_sources += files(
  'host.c',
  'program.c',
  'scratch.c',
  'subprocess.c',
)
