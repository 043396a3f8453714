// Gives a new element of a list its label. A list starts in the middle of the labels and grows with wide gaps, so an
// insertion is nearly always one edit. Where there is no gap, the smallest window of neighbours that leaves a wide
// enough one is spread out, which costs a logarithmic number of edits for each insertion in the long run.
#pragma once

#include "sidecar/commands/call.hpp"

namespace sherd::sidecar {

/// The key must be a list or absent. The value may be a view of one of its elements.
void insert_in_list(const Keys& keys, std::string_view key, size_t rank, std::string_view value);

}  // namespace sherd::sidecar
