crdt_lib = static_library('crdt', 'cell.cpp', 'clerk.cpp', 'clerk_counters.cpp', 'dots.cpp', 'feed.cpp', 'sessions.cpp',
  'store.cpp', dependencies: docket_dep)
crdt_dep = declare_dependency(link_with: crdt_lib, dependencies: docket_dep)
