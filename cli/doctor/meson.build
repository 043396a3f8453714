build_features = []
if libdpdk.found()
  build_features += 'dpdk'
endif
if libbpf.found() and clang.found()
  build_features += 'bpf'
endif

# pci_checks.cpp is listed here because its own library would bring DPDK with it.
doctor_lib = static_library('doctor',
  'certificate_check.cpp', 'command.cpp', 'device_checks.cpp', 'disk_check.cpp', 'examination.cpp', 'facts.cpp',
  'host_checks.cpp', 'interface_checks.cpp', 'memory_checks.cpp', 'netlink.cpp', 'network.cpp', 'path_probe.cpp',
  'peer_checks.cpp', 'processor_checks.cpp', 'report.cpp', 'report_json.cpp', 'ssh_sessions.cpp', 'survey_files.cpp',
  'survey_network.cpp', 'survey_process.cpp', '../../dataplane/dpdk/pci_checks.cpp',
  cpp_args: '-DSHERD_BUILD_FEATURES="@0@"'.format(' '.join(build_features)),
  override_options: cold_code, cpp_pch: '../../precompiled/standard.hpp',
  dependencies: [cli_dep, cli11, json])
doctor_dep = declare_dependency(link_with: doctor_lib, dependencies: cli_dep)
