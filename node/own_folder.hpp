// A node that voted from any folder but its own would have forgotten its promises, or would mix two holders' shares.
#pragma once

#include "controlplane/epochs/tenure.hpp"
#include "node/config/node_config.hpp"

namespace sherd {

/// Both throw Error. The first is for a folder that is as it was laid out.
void require_own_folder(BlockDevice& disk, const NodeConfig& config);
void require_own_folder(const Tenure& tenure, const std::string& where, const NodeConfig& config);

}  // namespace sherd
