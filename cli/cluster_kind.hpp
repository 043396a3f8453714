// Which commands are for which kind of cluster. One that does not fit is refused by name, before any node is asked.
#pragma once

#include <string_view>

#include "protocol/cluster.hpp"

namespace sherd::cli {

/// `command` is its words, such as "member add". Throws an Error that says why it is not for this kind.
void require_fit(std::string_view command, const Cluster& cluster);

}  // namespace sherd::cli
