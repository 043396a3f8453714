libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system', required: get_option('dpdk'))
libbpf = dependency('libbpf', version: '>= 1.0', include_type: 'system', required: get_option('bpf'))
clang = find_program('clang-19', 'clang', required: get_option('bpf'))
has_af_xdp = libdpdk.found() and libbpf.found() and clang.found()

if has_af_xdp
  # The BPF target has no system headers of its own, so it borrows the host's <asm/types.h>.
  multiarch = run_command(cpp.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  steering_object = custom_target(input: 'steering.bpf.c', output: 'steering.bpf.o', depend_files: 'steering_maps.h',
    command: [clang, '-target', 'bpf', '-O2', '-g', '-fdebug-compilation-dir=.', '-Wall', '-Wextra', '-Werror',
      '-idirafter', '/usr/include' / multiarch, '-c', '@INPUT@', '-o', '@OUTPUT@'])
  steering_image = custom_target(input: steering_object, output: 'steering.bpf.inc',
    command: [find_program('python3'), files('embed.py'), '@INPUT@', '@OUTPUT@'])
  bpf_lib = static_library('steering', 'af_xdp_support.cpp', 'steering.cpp', steering_image,
    dependencies: [udp_dep, libbpf])
else
  bpf_lib = static_library('steering', 'without_af_xdp.cpp', dependencies: udp_dep)
endif
bpf_dep = declare_dependency(link_with: bpf_lib, dependencies: udp_dep)
