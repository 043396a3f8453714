// Takes the place of base/log.cpp in the shared library, since stderr is the application's.
#include "base/log.hpp"

namespace sherd::log {

void write(Level, fmt::string_view, fmt::format_args) {}

}  // namespace sherd::log
