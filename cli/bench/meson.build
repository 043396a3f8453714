bench_dep = declare_dependency(link_with: static_library('bench', 'command.cpp', dependencies: [cli_dep, cli11]),
  dependencies: cli_dep)
