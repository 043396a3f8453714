simulator = executable('sherd-sim',
  'auditor.cpp', 'fleet.cpp', 'history.cpp', 'ledger.cpp', 'main.cpp', 'nemesis.cpp', 'operator.cpp', 'plan.cpp',
  'record.cpp', 'run.cpp', 'scribe.cpp', 'wiretap.cpp', 'workload.cpp',
  'byzantine/audit.cpp', 'byzantine/cabal.cpp', 'byzantine/fleet.cpp', 'byzantine/garbage.cpp', 'byzantine/leaks.cpp',
  'byzantine/inspector.cpp', 'byzantine/minutes.cpp', 'byzantine/lies_of_order.cpp', 'byzantine/lies_of_shares.cpp', 'byzantine/lies_of_views.cpp',
  'byzantine/mask.cpp', 'byzantine/nemesis.cpp', 'byzantine/plan.cpp', 'byzantine/puppet.cpp', 'byzantine/rogue.cpp',
  'byzantine/run.cpp', 'byzantine/wiretap.cpp',
  'crdt/callers.cpp', 'crdt/fleet.cpp', 'crdt/history.cpp', 'crdt/ledger.cpp', 'crdt/nemesis.cpp', 'crdt/plan.cpp',
  'crdt/run.cpp',
  'dealt/books.cpp', 'dealt/dealers.cpp', 'dealt/ground.cpp', 'dealt/hazards.cpp',
  'partitioned/dealers.cpp', 'partitioned/fleet.cpp', 'partitioned/ledger.cpp',
  'partitioned/nemesis.cpp', 'partitioned/plan.cpp', 'partitioned/run.cpp', 'partitioned/wiretap.cpp',
  cpp_pch: '../../precompiled/simulator.hpp',
  dependencies: [sim_dep, dealer_dep, toy_suite_dep])
test('simulator', simulator, args: ['--seeds', '2000', '--thorough'], timeout: 1200)
test('crdt simulator', simulator, args: ['--crdt', '--seeds', '2000', '--thorough'], timeout: 1200)
test('partitioned simulator', simulator, args: ['--partitioned', '--seeds', '700', '--thorough'], timeout: 1200)
test('byzantine simulator', simulator, args: ['--byzantine', '--seeds', '900', '--thorough'], timeout: 1200)

test_programs += {'history': {'sources': files('history.cpp', 'history_test.cpp'), 'dependencies': [base_dep]}}
