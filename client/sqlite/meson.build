sqlite = dependency('sqlite3', version: '>= 3.31')
# The shim uses the SQLite that the program has loaded, so nothing here links one.
sqlite_replica_deps = [client_dep, xxhash, sqlite.partial_dependency(compile_args: true, includes: true)]
sqlite_replica_lib = static_library('sqlite_replica',
  'claim.cpp', 'drainer.cpp', 'generations.cpp', 'held_database.cpp', 'ledger.cpp', 'outbox.cpp', 'pages.cpp',
  'plain_file.cpp', 'rebuild.cpp', 'record.cpp', 'replica.cpp', 'sender.cpp', 'session.cpp', 'settings.cpp',
  pic: true,
  cpp_pch: '../../precompiled/standard.hpp', dependencies: sqlite_replica_deps)
sqlite_replica_dep = declare_dependency(link_with: sqlite_replica_lib, dependencies: sqlite_replica_deps)

sqlite_shim_sources = files(
  'entry.cpp', 'files.cpp', 'journal_commits.cpp', 'participation.cpp', 'vfs.cpp', 'wal_commits.cpp')
sqlite_shim_map = files('shim.map')
sqlite_shim_link_args = ['-Wl,--version-script,' + meson.current_source_dir() / 'shim.map']
