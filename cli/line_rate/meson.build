# The harness takes any datagram port, so every build tests it. Only the program opens DPDK's.
line_rate_lib = static_library('line_rate',
  'audit.cpp', 'bare_node.cpp', 'batch_source.cpp', 'diskless_log.cpp', 'figures.cpp', 'flags.cpp', 'leader_end.cpp',
  'notes.cpp', 'port_switch.cpp', 'report_json.cpp', 'report_table.cpp', 'stopwatch.cpp', 'tally.cpp',
  'timed_world.cpp', 'voters_end.cpp', 'workload.cpp',
  cpp_pch: '../../precompiled/standard.hpp',
  dependencies: [cli_dep, sodium, json])
line_rate_dep = declare_dependency(link_with: line_rate_lib, dependencies: [cli_dep, aead_dep])

if libdpdk.found()
  line_rate_main = files('main.cpp', 'run.cpp')
  line_rate_main_deps = [line_rate_dep, dpdk_dep, cli11]
endif
