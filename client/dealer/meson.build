# It makes no system call, so the simulator can link it.
dealer_libraries = [docket_dep, link_dep, openssl, xxhash]
dealer_lib = static_library('dealer',
  'agenda.cpp', 'blind_job.cpp', 'body.cpp', 'claims.cpp', 'combiner.cpp', 'connection_commands.cpp', 'courier.cpp',
  'dealer.cpp', 'dialogue.cpp', 'draft.cpp', 'evaluation_job.cpp', 'execution.cpp', 'exporter.cpp', 'expression.cpp',
  'job.cpp', 'keyspace.cpp', 'keyspace_commands.cpp', 'line.cpp', 'lines.cpp', 'order.cpp', 'overlay.cpp',
  'overlay_job.cpp', 'read_queue.cpp', 'roster.cpp', 'run.cpp', 'tagger.cpp', 'tally.cpp', 'tenant_key.cpp',
  'vocabulary.cpp', 'write_queue.cpp',
  dependencies: dealer_libraries)
dealer_dep = declare_dependency(link_with: dealer_lib, dependencies: dealer_libraries)

dealer_bundle_libraries = [council_dep, tls_dep, xxhash]
dealer_bundle_lib = static_library('dealer_bundle', 'bundle.cpp', 'council_file.cpp', 'small_file.cpp',
  dependencies: dealer_bundle_libraries)
dealer_bundle_dep = declare_dependency(link_with: dealer_bundle_lib, dependencies: dealer_bundle_libraries)
