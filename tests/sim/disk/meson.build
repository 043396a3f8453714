sim_disk_dep = log_dep
