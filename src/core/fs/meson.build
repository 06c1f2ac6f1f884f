sources += files(
  'any_tree.c',
  'backing.c',
  'disk_tree.c',
  'layers.c',
  'memory_tree.c',
  'overlay.c',
  'spool.c',
  'tree_cache.c',
  'wheel.c',
)
