project('sherd', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'optimization=2', 'debug=false', 'warning_level=2', 'werror=true'])

cpp = meson.get_compiler('cpp')
add_project_arguments('-Wshadow', '-Wnon-virtual-dtor', '-Wno-missing-field-initializers',
  '-DSHERD_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
if cpp.get_id() == 'gcc'
  # GCC 12 reports the unused alternatives of every moved std::variant.
  add_project_arguments('-Wno-maybe-uninitialized', language: 'cpp')
  if get_option('b_pch')
    # Through a precompiled header it forgets that these are false alarms inside std::string.
    add_project_arguments('-Wno-array-bounds', '-Wno-stringop-overflow', '-Wno-stringop-overread', language: 'cpp')
  endif
elif cpp.get_id() == 'clang'
  # Without a time stamp, a precompiled header can come from ccache.
  add_project_arguments(['-Xclang', '-fno-pch-timestamp', '-fpch-instantiate-templates'], language: 'cpp')
endif
# For what runs once a command or once a start, and builds faster this way.
cold_code = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []
root_include = include_directories('.')

threads = dependency('threads')
fmt = dependency('fmt', include_type: 'system')
spdlog = dependency('spdlog', include_type: 'system')
openssl = dependency('openssl', version: '>= 3.0')
sodium = dependency('libsodium')
isal = dependency('libisal')
xxhash = dependency('libxxhash')
ipsec_mb = cpp.find_library('IPSec_MB', required: get_option('ipsec_mb'))

# A folder may use only the folders before it; tests/system/test_layout.py enforces that.
subdir('base')
subdir('sharing')
subdir('protocol')
subdir('link')
subdir('bpf')
subdir('dataplane')
subdir('controlplane')
subdir('client/dealer')
subdir('client')
subdir('client/sqlite')
subdir('sidecar')
subdir('node')
subdir('cli')

# Declared here so that they land at the top of the build folder.
sqlite_shim = shared_library('sherd-sqlite', sqlite_shim_sources, dependencies: sqlite_replica_dep,
  link_args: sqlite_shim_link_args, link_depends: sqlite_shim_map, install: true, install_dir: 'lib/sherd')
programs = [
  executable('sherd-node', node_main, dependencies: node_main_deps, install: true),
  executable('sherd', cli_main, dependencies: cli_main_deps, link_depends: sqlite_shim, override_options: cold_code,
    install: true),
]
if libdpdk.found()
  programs += executable('sherd-line-rate', line_rate_main, dependencies: line_rate_main_deps, install: true)
endif
alias_target('programs', programs, libsherd)
subdir('packaging')

if get_option('tests')
  subdir('tests')
  subdir('perf')
endif
