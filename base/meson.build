base_lib = static_library('base',
  'address.cpp', 'assert.cpp', 'bytes.cpp', 'endpoint.cpp', 'error.cpp', 'event_loop.cpp', 'log.cpp', 'randomness.cpp',
  include_directories: root_include, dependencies: [fmt, spdlog, threads])
base_dep = declare_dependency(link_with: base_lib, include_directories: root_include, dependencies: [fmt, threads])
