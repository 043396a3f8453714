// Commands as a person types them: words between spaces, "double quotes" with C escapes, and 'single quotes'.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sherd::resp {

/// Replaces `words`, which point into `storage`. False if a quote is left open, or closes in the middle of a word.
bool split_inline_command(std::string_view line, std::string& storage, std::vector<std::string_view>& words);

}  // namespace sherd::resp
