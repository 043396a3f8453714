tls_lib = static_library('tls',
  'certificates.cpp', 'openssl.cpp', 'resolver.cpp', 'tcp.cpp', 'tcp_stream.cpp', 'tls_listener.cpp',
  'tls_network.cpp', 'tls_stream.cpp',
  dependencies: [link_dep, openssl])
tls_dep = declare_dependency(link_with: tls_lib, dependencies: [link_dep, openssl])
