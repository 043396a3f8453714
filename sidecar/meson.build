sidecar_lib = static_library('sidecar',
  'state/change.cpp', 'state/draft.cpp', 'state/keyspace.cpp', 'state/sessions.cpp',
  'commands/connection_commands.cpp', 'commands/key_commands.cpp', 'commands/server_commands.cpp',
  'commands/string_commands.cpp', 'commands/table.cpp',
  'budget.cpp', 'command_list.cpp', 'connection.cpp', 'copier.cpp', 'courier.cpp', 'execution.cpp', 'executor.cpp', 'messages.cpp',
  'requester.cpp', 'server.cpp', 'sidecar.cpp', 'snapshotter.cpp', 'state_cursor.cpp', 'users.cpp',
  dependencies: [link_dep, sodium, xxhash])
sidecar_dep = declare_dependency(link_with: sidecar_lib, dependencies: [link_dep, sodium, xxhash])
