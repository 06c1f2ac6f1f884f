linux_sources += files(
  'cache.c',
  'container.c',
  'digest.c',
  'inflate.c',
  'listing.c',
  'runtime.c',
  'source.c',
  'squashfs.c',
  'store.c',
  'tar.c',
  'unpack.c',
)
