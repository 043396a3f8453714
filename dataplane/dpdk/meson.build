# These need no DPDK, so every build tests them.
dpdk_sources = files('frame.cpp', 'nic_plan.cpp', 'numa.cpp', 'pci_checks.cpp', 'vdev_spec.cpp')
dpdk_libraries = []

if libdpdk.found()
  dpdk_sources += files('arp_port.cpp', 'dpdk_port.cpp', 'eal.cpp', 'ethdev.cpp', 'ethernet_port.cpp', 'mbuf_pool.cpp',
    'memif_device.cpp', 'network_interface.cpp', 'nic_device.cpp', 'pci_device.cpp', 'ring_device.cpp',
    'vdev_device.cpp')
  dpdk_libraries = [libdpdk, cpp.find_library('rte_bus_vdev'), cpp.find_library('rte_net_ring')]
  if has_af_xdp
    dpdk_sources += files('af_xdp_device.cpp', 'af_xdp_port.cpp', 'kernel_routes.cpp')
  else
    dpdk_sources += files('without_af_xdp.cpp')
  endif
else
  dpdk_sources += files('without_dpdk.cpp')
endif

# DPDK's compiler flags, -march among them, stop at this library: its users get only what they need to link.
# The experimental call is rte_eth_get_monitor_addr.
dpdk_lib = static_library('dpdk', dpdk_sources, cpp_args: '-DALLOW_EXPERIMENTAL_API',
  dependencies: [bpf_dep, dpdk_libraries])
dpdk_dep = declare_dependency(link_with: dpdk_lib, dependencies: bpf_dep)
