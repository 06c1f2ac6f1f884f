sources += files(
  'module.c',
  'resolve.c',
  'search_path.c',
  'sources.c',
)
