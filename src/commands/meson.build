sources += files(
  'check.c',
  'compare.c',
  'doctor.c',
  'explain.c',
  'fleet.c',
  'rules.c',
  'scan.c',
  'snapshot.c',
  'supports.c',
  'suspects.c',
)
linux_sources += files(
  'job.c',
  'try.c',
)
