core_sources += files(
  'check.c',
  'report.c',
  'target.c',
)
sources += files(
  'commands.c',
)
linux_sources += files(
  'helper.c',
  'job.c',
)
