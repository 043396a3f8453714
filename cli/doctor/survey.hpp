// Gathers the facts of a host. Nothing here writes a file, sends a packet or changes a setting.
#pragma once

#include <filesystem>
#include <string>

#include "cli/doctor/facts.hpp"

namespace sherd::cli::doctor {

/// What the checks need of the sys, proc and dev folders under `root`. What is missing there is left out.
void survey_files(Facts& facts, const std::filesystem::path& root);

/// What this build has, and what the kernel lets this process do.
void survey_process(Facts& facts);

/// The interfaces of the calling thread's network namespace and what they carry, under `prefix`. Throws Error.
void survey_network(Facts& facts, const std::string& prefix);

}  // namespace sherd::cli::doctor
