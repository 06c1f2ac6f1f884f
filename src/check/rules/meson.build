sources += files(
  'calls.c',
  'driver_state.c',
  'entry_points.c',
  'floors.c',
  'known_issues.c',
  'node.c',
  'pipeline.c',
  'processor.c',
  'release_pairs.c',
  'trace.c',
)
