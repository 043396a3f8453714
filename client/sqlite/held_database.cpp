#include "client/sqlite/held_database.hpp"

namespace sherd::sqlite {

HeldDatabase::HeldDatabase(const Library& library, const std::filesystem::path& path, Duration patience,
                           Against against)
    : connection_(nullptr, library.close) {
  sqlite3* connection = nullptr;
  int code =
      library.open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_PRIVATECACHE, library.plain_vfs);
  connection_.reset(connection);
  if (code == SQLITE_OK) {
    library.busy_timeout(connection, static_cast<int>(patience / 1ms));
    const char* begin =
        against == Against::writers ? "BEGIN IMMEDIATE" : "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE";
    code = library.exec(connection, begin, nullptr, nullptr, nullptr);
  }
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
    throw DamagedDatabase("cannot read {}: {}", path.string(), library.errmsg(connection));
  if (code != SQLITE_OK) throw Error("cannot lock {}: {}", path.string(), library.errmsg(connection));

  if (against == Against::everyone) return;

  sqlite3_file* database = nullptr;
  sqlite3_file* journal = nullptr;
  library.file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&database));
  library.file_control(connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&journal));
  const Wal wal(journal);
  for (uint32_t frame = wal.salt() == 0 ? 0 : committed_frames(database); frame != 0; --frame)
    frames_.emplace(wal.frame(frame).page, frame);
  if (frames_.empty()) {
    pages_.emplace(database);
    return;
  }
  pages_.emplace(database, wal.page_size(), [this, wal](PageNumber number, MutableBytes out) {
    const auto found = frames_.find(number);
    if (found != frames_.end()) wal.read_page(found->second, out);
    return found != frames_.end();
  });
}

}  // namespace sherd::sqlite
