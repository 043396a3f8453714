sidecar_sources += files(
  'glob.cpp', 'table.cpp',

  'key_commands.cpp', 'string_commands.cpp',

  'channel_commands.cpp', 'once_commands.cpp', 'stream_commands.cpp', 'transaction_commands.cpp',

  'connection_commands.cpp', 'help.cpp', 'server_commands.cpp',
)
