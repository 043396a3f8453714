#include "precompiled/standard.hpp"
#include "protocol/byzantine/peer_messages.hpp"
#include "protocol/byzantine/state.hpp"
