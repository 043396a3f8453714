aead_lib = static_library('aead', 'gcm.cpp', 'openssl_gcm.cpp', dependencies: [sharing_dep, openssl, ipsec_mb_dep])
aead_dep = declare_dependency(link_with: aead_lib, dependencies: link_dep)
