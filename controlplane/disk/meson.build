disk_dep = log_dep
