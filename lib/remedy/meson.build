lib_sources += files(
  'translate.c')
