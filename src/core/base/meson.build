sources += files(
  'arena.c',
  'demangle.c',
  'document.c',
  'encoding.c',
  'json.c',
  'map.c',
  'quote.c',
  'text.c',
  'value.c',
)
