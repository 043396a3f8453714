# It makes no system call, so the simulator can link it.
dealer_libraries = [aead_dep, council_dep, docket_dep, link_dep, openssl, xxhash]
dealer_lib = static_library('dealer',
  'agenda.cpp', 'blind_job.cpp', 'body.cpp', 'claims.cpp', 'combiner.cpp', 'connection_commands.cpp', 'courier.cpp',
  'dealer.cpp', 'dialogue.cpp', 'draft.cpp', 'errand_commands.cpp', 'errand_job.cpp', 'evaluation_job.cpp',
  'execution.cpp', 'exporter.cpp', 'expression.cpp', 'inquiries.cpp', 'job.cpp', 'key_record.cpp', 'keyspace.cpp',
  'keyspace_commands.cpp', 'line.cpp', 'lines.cpp', 'order.cpp', 'overlay.cpp', 'overlay_job.cpp',
  'partitioned_backend.cpp', 'read_queue.cpp', 'rights.cpp', 'roster.cpp', 'run.cpp', 'tagger.cpp', 'tally.cpp',
  'tenant_key.cpp', 'vocabulary.cpp', 'write_queue.cpp',
  'byzantine/byzantine_backend.cpp', 'byzantine/council_lines.cpp', 'byzantine/draft_writer.cpp',
  'byzantine/errand_runner.cpp', 'byzantine/inquest.cpp', 'byzantine/opener.cpp', 'byzantine/parcel.cpp',
  'byzantine/readings.cpp', 'byzantine/remainder.cpp', 'byzantine/sequencer.cpp',
  'crdt/commands.cpp', 'crdt/paillier_cipher.cpp', 'crdt/performer.cpp', 'crdt/replica_line.cpp', 'crdt/sealer.cpp',
  'crdt/tenant_ciphers.cpp', 'crdt/usher.cpp',
  cpp_pch: '../../precompiled/dealer.hpp',
  dependencies: dealer_libraries)
dealer_dep = declare_dependency(link_with: dealer_lib, dependencies: dealer_libraries)

dealer_bundle_libraries = [council_dep, tls_dep, xxhash]
dealer_bundle_lib = static_library('dealer_bundle', 'bundle.cpp', 'council_file.cpp', 'small_file.cpp',
  'crdt/worker_thread.cpp', dependencies: dealer_bundle_libraries)
dealer_bundle_dep = declare_dependency(link_with: dealer_bundle_lib, dependencies: dealer_bundle_libraries)
