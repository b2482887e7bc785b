executable('replay', 'play.c', 'replay.c', 'trace.c',
  include_directories: include_directories('../../../lib/supervise'), dependencies: libtbuild)
