sidecar_sources += files(
  'conversion.cpp', 'json_library.cpp', 'meter.cpp', 'msgpack_library.cpp', 'patterns.cpp', 'redis_library.cpp',
  'sandbox.cpp', 'script.cpp', 'script_commands.cpp', 'standard_libraries.cpp', 'struct_library.cpp',
)
# This build of Lua raises its errors as C++ exceptions, so they run destructors. The modules' pkg-config files would
# bring in the build that uses longjmp.
sidecar_deps += [
  cpp.find_library('lua5.1-cjson'), cpp.find_library('lua5.1-bitop'), dependency('lua5.1-c++', include_type: 'system'),
  openssl,
]
