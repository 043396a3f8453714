udp_dep = link_dep
