cli11 = dependency('CLI11', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')

# sherd does not link DPDK: only sherd-node and sherd-line-rate open data ports.
cli_lib = static_library('cli',
  'cluster_folder.cpp', 'console.cpp', 'dev.cpp', 'dev_network.cpp', 'init.cpp', 'init_flags.cpp', 'new_files.cpp',
  'node_process.cpp', 'recover.cpp', 'salvage.cpp', 'staged_folder.cpp',
  'status.cpp', 'status_json.cpp', 'status_table.cpp',
  dependencies: [config_dep, disk_dep, bpf_dep, node_dep, json])
cli_dep = declare_dependency(link_with: cli_lib, dependencies: [config_dep, disk_dep, bpf_dep, node_dep])

subdir('doctor')
subdir('bench')
subdir('line_rate')

cli_main = files('main.cpp')
cli_main_deps = [cli_dep, cli11, doctor_dep, bench_dep]
