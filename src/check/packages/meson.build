sources += files(
  'catalog.c',
  'distributions.c',
  'editable.c',
  'installed.c',
  'installer.c',
  'manifests.c',
  'releases.c',
  'requirement.c',
  'roots.c',
  'version.c',
)
