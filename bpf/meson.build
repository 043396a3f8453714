libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system', required: get_option('dpdk'))
libbpf = dependency('libbpf', version: '>= 1.0', include_type: 'system', required: get_option('bpf'))
clang = find_program('clang-19', 'clang', required: get_option('bpf'))
has_bpf = libbpf.found() and clang.found()
has_af_xdp = has_bpf and libdpdk.found()

bpf_sources = files(has_af_xdp ? 'af_xdp_support.cpp' : 'without_af_xdp.cpp')
if has_bpf
  # The BPF target has no system headers of its own, so it borrows the host's <asm/types.h>.
  multiarch = run_command(cpp.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  filter_object = custom_target(input: 'filter.bpf.c', output: 'filter.bpf.o', depfile: 'filter.bpf.d',
    command: [clang, '-target', 'bpf', '-O2', '-g', '-fdebug-compilation-dir=.', '-Wall', '-Wextra', '-Werror',
      '-idirafter', '/usr/include' / multiarch, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  filter_image = custom_target(input: filter_object, output: 'filter.bpf.inc',
    command: [find_program('python3'), files('embed.py'), '@INPUT@', '@OUTPUT@'])
  bpf_sources += [files('filtered_port.cpp', 'xdp_filter.cpp'), filter_image]
else
  bpf_sources += files('without_bpf.cpp')
endif
bpf_lib = static_library('xdp', bpf_sources, dependencies: [udp_dep, libbpf])
bpf_dep = declare_dependency(link_with: bpf_lib, dependencies: udp_dep)
