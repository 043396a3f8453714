sim_disk_lib = static_library('sim_disk', 'sim_disk.cpp', dependencies: log_dep)
sim_disk_dep = declare_dependency(link_with: sim_disk_lib, dependencies: log_dep)
