sqlite_cli_lib = static_library('sqlite_cli', 'program.cpp', 'restore.cpp', 'run.cpp', 'status.cpp', 'watch.cpp',
  dependencies: [cli_dep, sqlite_replica_dep])
sqlite_cli_dep = declare_dependency(link_with: sqlite_cli_lib, dependencies: [sqlite_replica_dep, sqlite])
