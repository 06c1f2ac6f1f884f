sources += files('diff.c', 'find.c', 'read.c', 'take.c')
