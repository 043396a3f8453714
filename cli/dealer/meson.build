dealer_cli_lib = static_library('dealer_cli', 'access.cpp', 'dealer.cpp', 'server.cpp',
  dependencies: [cli_dep, dealer_dep, tls_dep])
dealer_cli_dep = declare_dependency(link_with: dealer_cli_lib, dependencies: [dealer_dep, dealer_bundle_dep])
