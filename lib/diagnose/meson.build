# In this order: the first rule that fits a cause explains it, so the general ones come last.
rule_files = []
foreach name : ['machine', 'pytorch', 'extensions', 'cuda', 'python', 'cmake', 'toolchain', 'general', 'wrappers',
                'noise', 'facts']
  rule_files += files(join_paths('data', name + '.rules'))
endforeach

lib_sources += custom_target('builtin_rules',
  input: rule_files,
  output: 'builtin_rules.c',
  command: [find_program('embed-rules.sh'), '@INPUT@'],
  capture: true)

lib_sources += files(
  'advice.c',
  'propagate.c',
  'strip_escapes.c',
  'error.c',
  'select.c',
  'decoder.c',
  'demangle.c',
  'diagnoser.c',
  'diagnosis.c',
  'make_shapes.c',
  'follow_make.c',
  'follow_message.c',
  'follow_ninja.c',
  'source_location.c',
  'line_history.c',
  'strip_prefix.c',
  'tool_failures.c',
  'saved_log.c',
  'line_kind.c',
  'errors.c',
  'attribute.c',
)
