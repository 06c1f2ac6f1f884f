sources += files(
  'check.c',
  'compare.c',
  'doctor.c',
  'explain.c',
  'fleet.c',
  'look_up.c',
  'rules.c',
  'scan.c',
  'snapshot.c',
  'supports.c',
)
linux_sources += files(
  'job.c',
  'record.c',
  'try.c',
)
