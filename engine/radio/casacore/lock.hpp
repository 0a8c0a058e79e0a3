// casacore's locks on a set, held from before it is opened until the server ends.
//
// casacore locks the first byte of a table's file table.lock to read or write it, and the second
// byte for as long as it has the table open. Its own locks come and go while a table is open, and a
// wait for one cannot be ended. So these are taken here, and casacore opens the set without any.
#ifndef RILLE_RADIO_CASACORE_LOCK_HPP
#define RILLE_RADIO_CASACORE_LOCK_HPP

#include <casacore/tables/Tables.h>
#include <filesystem>
#include <map>

using Folder = std::filesystem::path;

casacore::Table open_unlocked(const Folder &folder);

class LockedSet {
  public:
    LockedSet(const Folder &path, bool for_writing);
    ~LockedSet() { release(); }

    // Tries for a second to lock and open the set. Gives "" then, and otherwise what is in the way.
    // A writer names its column.
    std::string acquire(const std::string &column);

    casacore::Table table;
    std::vector<Folder> parts; // the plain tables that hold its rows: itself, or those it joins
    const Folder folder;

  private:
    std::string try_once(const std::string &column);
    bool take(const Folder &part);
    void release();

    const bool is_writer;
    std::map<Folder, int> descriptors; // of the lock files
    std::vector<int> folder_locks;
    bool is_open_elsewhere = false;
};

#endif
