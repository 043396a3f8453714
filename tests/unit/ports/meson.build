port_tests = files('frame_test.cpp', 'link_watch_test.cpp', 'nic_plan_test.cpp', 'pci_checks_test.cpp', 'traffic.cpp',
  'udp_port_test.cpp')
port_test_dependencies = [dpdk_dep]
if libdpdk.found()
  port_tests += files('echo_process.cpp', 'virtual_port_test.cpp')
  # A program of its own, because a process starts DPDK once, and these need a larger heap.
  test_programs += {'vdev': {'sources': files('traffic.cpp', 'vdev_test.cpp'),
    'dependencies': [dpdk_dep, libdpdk, declare_dependency(compile_args: '-DALLOW_EXPERIMENTAL_API')]}}
endif
if has_af_xdp
  port_tests += files('af_xdp_test.cpp', '../../../cli/dev_network.cpp')
  port_test_dependencies += libbpf
endif
test_programs += {'ports': {'sources': port_tests, 'precompiled': 'tests.hpp', 'dependencies': port_test_dependencies}}
