client_libraries = [base_dep, openssl]
client_lib = static_library('client',
  'api/calls.cpp', 'api/clients.cpp', 'api/guard.cpp', 'api/keyspace.cpp', 'api/replay.cpp', 'api/replies.cpp',
  'api/streams.cpp',
  'call.cpp', 'command_kinds.cpp', 'connection.cpp', 'engine.cpp', 'liaison.cpp', 'lookup.cpp', 'options.cpp',
  'pipeline.cpp', 'poller.cpp', 'reply.cpp', 'tls.cpp',
  pic: true, include_directories: 'include',
  cpp_pch: '../precompiled/standard.hpp', dependencies: client_libraries)
# A shared object that links this exports none of it. It is never unloaded, since a host name's lookup may still run.
client_dep = declare_dependency(link_with: client_lib, include_directories: 'include', dependencies: client_libraries,
  link_args: ['-Wl,--exclude-libs,libclient.a:libbase.a', '-Wl,-z,nodelete'])

# The dealer is in the shared library alone, so that the SQLite shim does not carry it.
libsherd = shared_library('sherd', 'api/dealers.cpp', 'dealer_thread.cpp', 'process_gate.cpp', 'silence.cpp',
  link_whole: client_lib, dependencies: [client_libraries, dealer_dep, dealer_bundle_dep],
  link_args: ['-Wl,--version-script,' + meson.current_source_dir() / 'libsherd.map', '-Wl,-z,nodelete'],
  link_depends: 'libsherd.map', version: '1.3.0', install: true, install_tag: 'libsherd')
install_headers('include/sherd.h')
# Only the shared library is installed, so its own dependencies are nobody else's business.
import('pkgconfig').generate(name: 'sherd', description: 'Client library for Sherd',
  libraries: ['-L${libdir}', '-lsherd'])
