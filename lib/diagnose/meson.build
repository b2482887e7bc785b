# In this order: the first rule that fits a cause explains it, so the general ones come last.
rule_files = []
foreach name : ['machine', 'pytorch', 'extensions', 'rocm', 'cuda', 'python', 'cmake', 'toolchain', 'linker', 'missing',
                'guesses', 'general', 'wrappers', 'noise', 'facts', 'wordings', 'advice', 'checks']
  rule_files += files(join_paths('data', name + '.rules'))
endforeach

lib_sources += custom_target('builtin_rules',
  input: rule_files,
  output: 'builtin_rules.c',
  command: [embed, 'builtin_rule_files', '@INPUT@'],
  capture: true)

foreach name : ['advice', 'attribute', 'describe', 'diagnoser', 'diagnosis', 'earlier', 'error', 'errors', 'follow_make',
                'follow_message', 'follow_ninja', 'follow_role', 'line_history', 'propagate', 'providers', 'seen_errors',
                'select', 'state', 'tool_failures', 'values']
  lib_sources += files(name + '.c')
endforeach
