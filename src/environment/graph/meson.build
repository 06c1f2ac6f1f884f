sources += files(
  'code.c',
  'graph.c',
  'loads.c',
  'modules.c',
  'opens.c',
  'references.c',
  'roots.c',
)
