subdir('disk')

# It links without DPDK, libbpf or liburing.
sim_deps = [node_dep, aead_dep, sim_disk_dep]
sim_dep = declare_dependency(dependencies: sim_deps,
  link_with: static_library('sim', 'client.cpp', 'host.cpp', 'network.cpp', 'simulation.cpp', dependencies: sim_deps))

toy_suite_dep = declare_dependency(dependencies: [council_dep, xxhash],
  link_with: static_library('toy_suite', 'toy_suite.cpp', dependencies: [council_dep, xxhash]))
