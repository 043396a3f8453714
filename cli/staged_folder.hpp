// Fills a new or empty folder, all or nothing. Everything is written to a hidden folder inside it and moved up by
// commit(). Without that, the destructor takes back whatever was made, parent folders included.
#pragma once

#include <csignal>
#include <filesystem>
#include <string_view>
#include <vector>

#include "node/config/text_file.hpp"

namespace sherd::cli {

class StagedFolder {
 public:
  /// Throws an Error if `target` holds anything.
  explicit StagedFolder(std::filesystem::path target);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  /// Whether a StagedFolder could be made there.
  static bool is_vacant(const std::filesystem::path& target);
  /// Throws what the constructor would, if not.
  static void require_vacant(const std::filesystem::path& target);

  /// Names are relative to the target. Both return where the thing is until commit(). Folders are private.
  std::filesystem::path add_folder(const std::filesystem::path& name);
  std::filesystem::path add_file(const std::filesystem::path& name, std::string_view content, FileAccess access);
  /// Everything is on disk when this returns.
  void commit();
  /// For long work: throws an Error if a signal is waiting, which then takes effect once the folder is gone.
  static void stop_if_interrupted();

 private:
  /// Ctrl-C, SIGTERM and a time-out wait until the folder is whole, or gone.
  class SignalsHeld {
   public:
    SignalsHeld();
    ~SignalsHeld();

   private:
    sigset_t before_{};
  };

  void make_with_parents(const std::filesystem::path& folder);
  void take_back();

  SignalsHeld signals_held_;
  std::filesystem::path target_;
  std::filesystem::path staging_;
  /// Outermost first.
  std::vector<std::filesystem::path> made_folders_;
  /// The staging folder and whatever has been moved out of it.
  std::vector<std::filesystem::path> contents_;
};

}  // namespace sherd::cli
