sources += files(
  'builds.c',
  'code.c',
  'graph.c',
  'loads.c',
  'modules.c',
  'opens.c',
  'references.c',
  'roots.c',
  'system.c',
)
