udp_lib = static_library('udp', 'network_namespace.cpp', 'udp_port.cpp', 'udp_socket.cpp', dependencies: link_dep)
udp_dep = declare_dependency(link_with: udp_lib, dependencies: link_dep)
