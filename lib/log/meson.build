lib_sources += files('chore.c', 'decoder.c', 'saved_log.c', 'source_location.c', 'strip_escapes.c', 'strip_prefix.c',
                     'target.c', 'unwrap.c')
foreach name : ['cmake', 'compiler', 'line_kind', 'make', 'ninja', 'python']
  lib_sources += files(join_paths('parse', name + '.c'))
endforeach
