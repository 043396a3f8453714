#include "base/clock.hpp"
#include "base/randomness.hpp"
#include "precompiled/standard.hpp"
#include "protocol/control_messages.hpp"
