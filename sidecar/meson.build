sidecar_dep = link_dep
