// Makes a database file from its stream. The file gets its name only once it is whole, on disk, and has the checksum
// that its last commit recorded. Nothing is overwritten, and memory does not grow with the database.
#pragma once

#include "client/sqlite/generations.hpp"
#include "client/sqlite/plain_file.hpp"

namespace sherd::sqlite {

class Rebuild {
 public:
  /// The writer may be at work meanwhile.
  Rebuild(Generations& generations, uint64_t number, std::filesystem::path target);

  const RecordHeader& head() const { return head_; }
  void give_name();

  /// Throws an Error if a database or a journal is there. SQLite would apply a leftover journal to the new file.
  static void require_vacant(const std::filesystem::path& target);

 private:
  /// For a file system that cannot make a file without a name.
  struct TemporaryName {
    ~TemporaryName();
    std::filesystem::path path;
  };

  PlainFile create_file();
  void replay(Generations& generations, uint64_t number);
  void verify() const;

  std::filesystem::path target_;
  TemporaryName temporary_;
  PlainFile file_;
  RecordHeader head_;
};

/// Whether a commit that the stream still holds left the database with that checksum.
bool has_passed_through(Generations& generations, const Generation& generation, uint64_t checksum);

}  // namespace sherd::sqlite
