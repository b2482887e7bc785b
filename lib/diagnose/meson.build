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

foreach name : ['advice', 'attribute', 'diagnoser', 'diagnosis', 'error', 'errors', 'follow_make',
                'follow_message', 'follow_ninja', 'follow_role', 'line_history', 'propagate', 'select', 'state',
                'tool_failures']
  lib_sources += files(name + '.c')
endforeach
