link_lib = static_library('link', 'control_channel.cpp', 'link.cpp', 'links.cpp', 'receive_window.cpp',
  'send_window.cpp', dependencies: [protocol_dep, sodium])
link_dep = declare_dependency(link_with: link_lib, dependencies: protocol_dep)

# The real world behind the interfaces above.
subdir('aead')
subdir('udp')
subdir('tls')
