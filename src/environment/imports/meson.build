sources += files(
  'blocks.c',
  'conditions.c',
  'statements.c',
  'strings.c',
  'tokens.c',
)
