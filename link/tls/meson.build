tls_dep = link_dep
