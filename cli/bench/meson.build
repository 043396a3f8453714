bench_lib = static_library('bench',
  'arrivals.cpp', 'bench.cpp', 'caller.cpp', 'capacity_search.cpp', 'chores.cpp', 'command.cpp', 'connection.cpp',
  'endpoint.cpp', 'figures.cpp', 'generator.cpp', 'hardware.cpp', 'histogram.cpp', 'interrupts.cpp', 'line_rate.cpp',
  'measure.cpp', 'plan.cpp', 'plot.cpp', 'progress.cpp', 'reply_parser.cpp', 'report_html.cpp', 'report_json.cpp',
  'report_text.cpp', 'run.cpp', 'server_facts.cpp', 'tally.cpp', 'target.cpp', 'workload.cpp',
  cpp_pch: '../../precompiled/standard.hpp',
  dependencies: [cli_dep, cli11, json, threads])
bench_dep = declare_dependency(link_with: bench_lib, dependencies: [cli_dep, threads])
