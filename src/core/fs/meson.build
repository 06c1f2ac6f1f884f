sources += files(
  'any_tree.c',
  'backing.c',
  'disk_tree.c',
  'memory_tree.c',
  'overlay.c',
  'tree_cache.c',
)
