// Numbers as people read them, to about three digits.
#pragma once

#include <string>

namespace sherd::cli::bench {

/// Such as "1,234,567".
std::string show_count(double count);
/// Such as "50 B" or "97.7 KiB".
std::string show_bytes(double bytes);
/// Such as "850 us", "1.25 ms" or "2 s".
std::string show_seconds(double seconds);
/// Such as "250k" or "1.5M", for an axis.
std::string show_briefly(double number);

}  // namespace sherd::cli::bench
