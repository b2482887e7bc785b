lib_sources += files(
  'facts.c', 'list.c', 'probe.c', 'reader.c', 'version.c',
  'command/command.c', 'command/wrapper.c',
  'machine/board.c', 'machine/gpu.c', 'machine/python.c', 'machine/toolkit.c', 'machine/tools.c', 'machine/torch.c',
  'machine/wheel.c',
  'tree/cache.c', 'tree/source.c', 'tree/submodules.c')
