#include "cli/status.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/node_template.hpp"
#include "precompiled/standard.hpp"
