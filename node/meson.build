subdir('config')

node_deps = [dataplane_dep, controlplane_dep, sidecar_dep, dealer_dep]
node_lib = static_library('node', 'byzantine_node.cpp', 'node.cpp', 'own_folder.cpp', 'partitioned_salvage.cpp', 'process.cpp', 'salvage.cpp', 'threads.cpp',
  dependencies: node_deps)
node_dep = declare_dependency(link_with: node_lib, dependencies: node_deps)

node_main = files('client_ports.cpp', 'host.cpp', 'host_keeper.cpp', 'main.cpp', 'metrics.cpp', 'metrics_server.cpp')
node_main_deps = [node_dep, config_dep, aead_dep, udp_dep, tls_dep, dpdk_dep, disk_dep,
  dependency('CLI11', include_type: 'system'), dependency('cpp-httplib', include_type: 'system')]

# The sanitizers bring their own allocator.
jemalloc = dependency('jemalloc', required: get_option('jemalloc').disable_auto_if(get_option('b_sanitize') != 'none'))
if jemalloc.found()
  node_main += files('allocator.cpp')
  node_main_deps += jemalloc
endif
