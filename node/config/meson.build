toml = dependency('tomlplusplus', include_type: 'system')
config_lib = static_library('config',
  'admin_config.cpp', 'cluster_description.cpp', 'council_files.cpp', 'credential_files.cpp', 'document.cpp',
  'layout_file.cpp', 'node_config.cpp', 'node_template.cpp',
  'quantities.cpp', 'recovery_kit.cpp', 'section.cpp', 'text_file.cpp', 'toml_input.cpp', 'users_file.cpp',
  override_options: cold_code, cpp_pch: '../../precompiled/standard.hpp',
  dependencies: [tls_dep, dealer_bundle_dep, toml, xxhash])
config_dep = declare_dependency(link_with: config_lib, dependencies: [tls_dep, dealer_bundle_dep])
