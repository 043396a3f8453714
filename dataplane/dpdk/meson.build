dpdk_lib = static_library('dpdk', 'without_dpdk.cpp', dependencies: udp_dep)
dpdk_dep = declare_dependency(link_with: dpdk_lib, dependencies: udp_dep)
