aead_dep = link_dep
