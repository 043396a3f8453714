verifiable_sources = files('blinding.cpp', 'decoding.cpp', 'group.cpp', 'pedersen.cpp', 'polynomial.cpp', 'prf.cpp',
  'ristretto.cpp', 'signatures.cpp', 'vss.cpp', 'vssr.cpp')

# Debian has no blst. scripts/install.sh fetches the version that blst/Cargo.lock pins, for every build folder to use.
blst_source = '../../.cache/blst-0.3.17'
has_kzg = get_option('kzg').require(import('fs').is_dir(blst_source),
  error_message: 'blst is not in .cache. Fetch it with: source scripts/install.sh && fetch_blst').allowed()

blst_dep = declare_dependency()
if has_kzg
  # Its makers' flags. A portable build asks the processor before it uses ADX.
  blst_flags = ['-fno-builtin', '-D__BLST_PORTABLE__', '-fno-sanitize=all']
  if host_machine.cpu_family() == 'x86_64'
    blst_flags += '-mno-avx'
  endif
  blst_dep = declare_dependency(
    link_with: static_library('blst', blst_source / 'src/server.c', blst_source / 'build/assembly.S',
      c_args: blst_flags, pic: true, gnu_symbol_visibility: 'hidden',
      override_options: ['optimization=2', 'warning_level=0', 'werror=false']),
    include_directories: include_directories(blst_source / 'bindings', is_system: true))
  verifiable_sources += files('bls12_381.cpp', 'kzg.cpp')
  install_data('blst/NOTICE', rename: 'NOTICE.blst', install_dir: get_option('datadir') / 'doc/sherd')
else
  verifiable_sources += files('without_kzg.cpp')
endif

verifiable_lib = static_library('verifiable', verifiable_sources, pic: true, gnu_symbol_visibility: 'hidden',
  cpp_pch: '../../precompiled/standard.hpp',
  dependencies: [sharing_dep, sodium, blst_dep])
verifiable_dep = declare_dependency(link_with: verifiable_lib, dependencies: [sharing_dep, sodium])
