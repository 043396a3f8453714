sidecar_sources = files(
  'state/change.cpp', 'state/collection.cpp', 'state/database.cpp', 'state/draft.cpp', 'state/extents.cpp',
  'state/keyspace.cpp', 'state/memberships.cpp', 'state/sessions.cpp', 'state/stream.cpp',
  'dialogue/dialogue.cpp', 'dialogue/janitor.cpp', 'dialogue/subscriber.cpp', 'dialogue/transaction.cpp',
  'dialogue/waiter.cpp',
  'blocking.cpp', 'budget.cpp', 'command_list.cpp', 'connection.cpp', 'copier.cpp', 'courier.cpp', 'execution.cpp',
  'executor.cpp', 'extent_reader.cpp', 'messages.cpp', 'requester.cpp', 'server.cpp', 'sidecar.cpp', 'snapshotter.cpp',
  'spelling.cpp', 'state_cursor.cpp', 'users.cpp',
)
sidecar_deps = [link_dep, sodium, xxhash]

subdir('commands')
subdir('scripting')

sidecar_lib = static_library('sidecar', sidecar_sources,
  cpp_pch: '../precompiled/sidecar.hpp', dependencies: sidecar_deps)
sidecar_dep = declare_dependency(link_with: sidecar_lib, dependencies: sidecar_deps)
