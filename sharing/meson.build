sharing_sources = files('aes_siv.cpp', 'block_cipher.cpp', 'circuit.cpp', 'counter_mode.cpp', 'dealing.cpp',
  'field.cpp', 'linear.cpp', 'paillier.cpp', 'paillier_key.cpp', 'prime_field.cpp',
  'reed_solomon.cpp', 'scheme.cpp', 'shamir.cpp', 'split.cpp', 'ssms.cpp', 'kernels/choice.cpp', 'kernels/portable.cpp')

# Without LINUX, IPsec-MB's header drops the alignment that its code relies on.
ipsec_mb_dep = declare_dependency()
if ipsec_mb.found()
  ipsec_mb_dep = declare_dependency(dependencies: ipsec_mb,
    compile_args: ['-DSHERD_HAS_IPSEC_MB', '-DLINUX', '-DNO_COMPAT_IMB_API_053'])
  sharing_sources += files('ipsec_mb.cpp')
endif

# Only these files are built for newer processors, and kernels/choice.cpp asks the processor before it uses one.
sharing_kernels = []
if host_machine.cpu_family() == 'x86_64'
  avx512 = ['-mavx512f', '-mavx512bw']
  foreach name, flags : {
    'avx2': [],
    'avx2_vaes': ['-mvaes'],
    'avx2_gfni': ['-mvaes', '-mgfni'],
    'avx512': avx512,
    'avx512_gfni': avx512 + ['-mvaes', '-mgfni'],
  }
    sharing_kernels += static_library('kernel_' + name, 'kernels' / name + '.cpp',
      cpp_args: ['-mavx2', '-maes'] + flags, include_directories: root_include)
  endforeach
endif

sharing_lib = static_library('sharing', sharing_sources, link_whole: sharing_kernels,
  dependencies: [base_dep, isal, openssl, ipsec_mb_dep])
sharing_dep = declare_dependency(link_with: sharing_lib, dependencies: base_dep)
subdir('verifiable')
