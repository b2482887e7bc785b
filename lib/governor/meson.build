lib_sources += files('books.c', 'forecast.c', 'headroom.c', 'policy.c', 'stall.c')
