dpdk_dep = link_dep
