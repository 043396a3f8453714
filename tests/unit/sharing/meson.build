# Emulated vectors are passed by value, which is harmless within one file.
emulated_kernels = static_library('emulated_kernels', 'emulated_kernels.cpp',
  cpp_args: '-Wno-psabi', include_directories: root_include, override_options: 'optimization=1')

test_programs += {'sharing': {
  'sources': files('aes_siv_test.cpp', 'circuit_test.cpp', 'dealing_test.cpp', 'kernel_test.cpp', 'paillier_test.cpp',
    'split_test.cpp', '../../../client/dealer/expression.cpp'),
  'precompiled': 'tests.hpp',
  'dependencies': [declare_dependency(link_with: emulated_kernels), sharing_dep, openssl, dependency('libgfshare')],
}}

test_programs += {'verifiable': {
  'sources': files('verifiable_parts_test.cpp', 'vssr_test.cpp'),
  'dependencies': [verifiable_dep, openssl, declare_dependency(compile_args: has_kzg ? ['-DSHERD_HAS_KZG'] : [])],
}}
