// `sherd user`: edits the list that each trusted node keeps. Passwords pass only through files.
#pragma once

#include "cli/admin/administrator.hpp"

namespace sherd::cli {

struct UserFlags {
  std::string name;
  /// If there is no such file, a random password is written there.
  std::filesystem::path password_file;
  bool read_only = false;
  std::vector<std::string> prefixes;
  /// Ends a rotation: only the newest password stays.
  bool finish = false;
  std::vector<std::string> skipped;
};

Outcome add_user(Administrator& admin, const UserFlags& flags);
Outcome remove_user(Administrator& admin, const UserFlags& flags);
Outcome rotate_password(Administrator& admin, const UserFlags& flags);
Outcome list_users(Administrator& admin);

}  // namespace sherd::cli
