cli11 = dependency('CLI11', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')

# sherd does not link DPDK: only sherd-node and sherd-line-rate open data ports.
cli_lib = static_library('cli',
  'authority.cpp', 'cluster_folder.cpp', 'cluster_kind.cpp', 'config_check.cpp', 'console.cpp', 'dev.cpp',
  'dev_network.cpp', 'init.cpp', 'init_flags.cpp', 'new_files.cpp', 'node_process.cpp', 'outcome.cpp', 'recover.cpp',
  'resp_ports.cpp', 'salvage.cpp', 'staged_folder.cpp', 'status.cpp', 'status_byzantine.cpp', 'status_json.cpp',
  'status_partitioned.cpp', 'status_table.cpp', 'switchboard.cpp',
  'admin/administrator.cpp', 'admin/bundle.cpp', 'admin/change.cpp', 'admin/credentials.cpp',
  'admin/faulty_nodes.cpp', 'admin/members.cpp', 'admin/rotation.cpp', 'admin/tenants.cpp', 'admin/users.cpp',
  'backup/partitioned.cpp', 'backup/restore.cpp', 'backup/save.cpp', 'backup/share_file.cpp', 'backup/verify.cpp',
  override_options: cold_code, cpp_pch: '../precompiled/cli.hpp',
  dependencies: [config_dep, disk_dep, bpf_dep, node_dep, json])
cli_dep = declare_dependency(link_with: cli_lib, dependencies: [config_dep, disk_dep, bpf_dep, node_dep])

subdir('dealer')
subdir('doctor')
subdir('bench')
subdir('import')
subdir('line_rate')
subdir('sqlite')

cli_main = files('main.cpp', 'admin/access.cpp', 'admin/commands.cpp')
cli_main_deps = [cli_dep, client_dep, cli11, doctor_dep, import_dep, bench_dep, sqlite_cli_dep, dealer_cli_dep]
