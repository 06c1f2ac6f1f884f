sources += files(
  'blocks.c',
  'conditions.c',
  'source.c',
  'statements.c',
  'strings.c',
  'tokens.c',
)
