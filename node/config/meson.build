config_dep = link_dep
