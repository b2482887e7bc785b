lib_sources += files(
  'facts.c', 'list.c', 'probe.c', 'reader.c', 'toml.c', 'version.c', 'command/arguments.c', 'command/cmake.c',
  'command/command.c', 'command/front_ends.c', 'command/interpreter.c', 'command/pip.c', 'command/project.c',
  'command/requirement.c', 'command/script.c', 'command/settle.c', 'command/uv.c', 'command/wrapper.c',
  'machine/board.c', 'machine/gpu.c', 'machine/installed.c', 'machine/module.c', 'machine/python.c', 'machine/rocm.c',
  'machine/search.c', 'machine/survey.c', 'machine/toolkit.c', 'machine/tools.c', 'machine/torch.c', 'machine/wheel.c',
  'tree/archive.c', 'tree/cache.c', 'tree/package.c', 'tree/provenance.c', 'tree/source.c', 'tree/submodules.c')
