bpf_dep = link_dep
