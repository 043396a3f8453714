sidecar_deps += [dependency('liblzf', include_type: 'system'), isal]
sidecar_sources += files(
  'glob.cpp', 'table.cpp',

  'dump_payload.cpp', 'elements.cpp', 'list_labels.cpp', 'operands.cpp', 'refusal.cpp', 'scans.cpp',
  'set_algebra.cpp', 'score_ranges.cpp', 'subsequence.cpp',
  'bit_commands.cpp', 'database_commands.cpp', 'dump_commands.cpp', 'expiry_commands.cpp', 'hash_commands.cpp',
  'key_commands.cpp', 'list_commands.cpp', 'set_commands.cpp', 'sort_commands.cpp', 'sorted_set_commands.cpp',
  'string_commands.cpp',

  'channel_commands.cpp', 'once_commands.cpp', 'stream_commands.cpp', 'transaction_commands.cpp',

  'client_commands.cpp', 'connection_commands.cpp', 'help.cpp', 'server_commands.cpp', 'table_commands.cpp',
)
