sources += files('compressed.c', 'store.c', 'wheel.c')
