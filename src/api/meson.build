sources += files(
  'commands.c',
  'report.c',
  'target.c',
)
linux_sources += files(
  'helper.c',
  'job.c',
)
