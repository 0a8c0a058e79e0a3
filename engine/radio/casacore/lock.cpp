#include "lock.hpp"
#include <casacore/casa/OS/Path.h>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

using namespace casacore;
namespace fs = std::filesystem;

enum { TRIES = 100, PAUSE_MICROSECONDS = 10000, ACCESS_BYTE = 0, IN_USE_BYTE = 1 };

Table open_unlocked(const Folder &folder) {
    if (Path(folder.string()).expandedName() != String(folder.string()))
        throw AipsError("casacore would take the $ in its path for a variable; rename it");
    return Table(folder.string(), TableLock(TableLock::UserNoReadLocking));
}

LockedSet::LockedSet(const Folder &path, bool for_writing)
    : folder(fs::canonical(path)), is_writer(for_writing) {}

void LockedSet::release() {
    table = Table();
    for (const auto &held : descriptors) close(held.second);
    for (const int held : folder_locks) close(held);
    descriptors.clear();
    folder_locks.clear();
    is_open_elsewhere = false;
}

// A table that joins others has no lock file. A lock on its folder then keeps us from looking at
// its parts while another of us changes them.
static bool lock_folder(int descriptor, bool is_writer) {
    return flock(descriptor, (is_writer ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0 ||
           errno != EWOULDBLOCK;
}

// The locks belong to the descriptor, since those of a process go when casacore closes its own.
bool LockedSet::take(const Folder &part) {
    const int file = open((part / "table.lock").c_str(), is_writer ? O_RDWR : O_RDONLY);
    if (file < 0 && errno != ENOENT && is_writer)
        throw AipsError(String("it cannot be written: ") + strerror(errno));
    if (file < 0) {
        folder_locks.push_back(open(part.c_str(), O_RDONLY));
        return lock_folder(folder_locks.back(), is_writer);
    }
    descriptors[part] = file;
    struct flock access = {short(is_writer ? F_WRLCK : F_RDLCK), SEEK_SET, ACCESS_BYTE, 1},
                 use = {F_WRLCK, SEEK_SET, IN_USE_BYTE, 1};
    if (fcntl(file, F_OFD_SETLK, &access) != 0) {
        if (errno == EAGAIN || errno == EACCES) return false;
        if (is_writer)
            throw AipsError(String("its file system cannot lock it (") + strerror(errno) +
                            "), so two writers could ruin it; write into a copy elsewhere");
    }
    is_open_elsewhere |= fcntl(file, F_OFD_GETLK, &use) == 0 && use.l_type != F_UNLCK;
    return true;
}

std::string LockedSet::try_once(const std::string &column) {
    static const char *const locked = "another program holds its lock";
    if (!take(folder)) return locked;
    table = open_unlocked(folder);
    parts.clear();
    for (const String &name : table.getPartNames(true))
        parts.push_back(fs::canonical(std::string(name)));
    for (const Folder &part : parts) {
        if (descriptors.count(part) || !fs::exists(part / "table.lock")) continue;
        table = Table(); // or we would find that we have it open ourselves
        if (!take(part)) return locked;
    }
    if (table.isNull()) table = open_unlocked(folder);
    // Such a program notices a column more, but not that one has moved to other files. It would go
    // on with the old ones, and might write their names back into table.dat.
    if (is_writer && is_open_elsewhere && table.tableDesc().isColumn(column))
        return "another program has it open, and so holds a lock on its columns";
    return "";
}

std::string LockedSet::acquire(const std::string &column) {
    std::string obstacle;
    for (int tries = 0; tries < TRIES && !(obstacle = try_once(column)).empty(); tries++) {
        release();
        usleep(PAUSE_MICROSECONDS);
    }
    return obstacle;
}
