sources += files(
  'ir.c',
  'obstacles.c',
)
linux_sources += files(
  'check.c',
  'edit.c',
  'far_data.c',
  'isolate.c',
  'load.c',
  'loaded.c',
  'plan.c',
  'thread_locals.c',
  'thread_storage.c',
)
