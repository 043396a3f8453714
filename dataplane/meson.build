subdir('dpdk')
