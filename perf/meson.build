benchmarks = []

# The peers that it measures against are IPsec-MB and libgfshare.
gfshare = dependency('libgfshare', required: false)
if ipsec_mb.found() and gfshare.found()
  benchmarks += executable('split_bench', 'split_bench.cpp',
    dependencies: [sharing_dep, ipsec_mb_dep, isal, gfshare])
endif

benchmarks += executable('deal_bench', 'deal_bench.cpp', dependencies: [dataplane_dep, aead_dep, udp_dep, sodium])
benchmarks += executable('vssr_bench', 'vssr_bench.cpp', dependencies: verifiable_dep)
benchmarks += executable('tpcb_bench', 'tpcb_bench.cpp', dependencies: base_dep)
benchmarks += executable('crdt_bench', 'crdt_bench.cpp', dependencies: base_dep)
benchmarks += executable('plain_dealer', 'plain_dealer.cpp', dependencies: [dealer_cli_dep, cli_dep])
alias_target('benchmarks', benchmarks)
