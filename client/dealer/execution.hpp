// What each command does to an overlay, and what it replies.
#pragma once

#include "client/dealer/order.hpp"
#include "client/dealer/overlay.hpp"

namespace sherd::dealer {

Need need_of(Verb verb);

/// What the nodes can add up for this command, so that no single value is opened. Nothing for most.
std::optional<partition::Sum> sum_for(const Command& command);
/// The reply of such a command.
void report_sum(const Command& command, Element total, resp::ReplyWriter& reply);

/// The overlay has the command's keys, as need_of() asks. It is neither an evaluation nor EXEC.
void execute(const Command& command, Overlay& overlay, resp::ReplyWriter& reply);

}  // namespace sherd::dealer
