#include "commit.hpp"
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <regex>
#include <set>
#include <sys/stat.h>
#include <unistd.h>

using namespace casacore;
namespace fs = std::filesystem;

// In table.lock, a list of waiting processes comes before the counts of rows and columns.
enum { WAITING_LIST_BYTES = 260 };
static const char hidden[] = ".rille-draft";

// It is two levels down, since casacore would shorten the names of tables that lie beside it.
static Folder draft_of(const Folder &part) { return part / hidden / "table"; }
static fs::path old_layout(const Folder &part) { return part / hidden / "old.dat"; }
static fs::path new_layout(const Folder &part) { return draft_of(part) / "table.dat"; }

static void check(bool has_succeeded, const fs::path &file) {
    if (!has_succeeded) throw AipsError(file.filename().string() + ": " + strerror(errno));
}

// The number of the storage manager that a file belongs to, or -1.
static long manager_of(const fs::path &file) {
    static const std::regex storage_file(R"(table\.f(\d{1,9})(\D.*)?)");
    const std::string name = file.filename();
    std::smatch found;
    return std::regex_match(name, found, storage_file) ? std::stol(found[1]) : -1;
}

// Only what has reached the disk is safe from a power cut.
static void synchronise(const fs::path &file) {
    const int descriptor = open(file.c_str(), O_RDONLY);
    check(descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL), file);
    close(descriptor);
}

// Those who could use the set before must be able to use it afterwards, and nobody else.
static void adopt(const fs::path &file, const fs::path &model) {
    struct stat facts;
    check(stat(model.c_str(), &facts) == 0, model);
    if (chown(file.c_str(), facts.st_uid, facts.st_gid) != 0)
        std::ignore = chown(file.c_str(), -1, facts.st_gid);
    chmod(file.c_str(), facts.st_mode & 07777);
}

static void make_hidden_folder(const Folder &folder, const Folder &model) {
    fs::create_directory(folder);
    adopt(folder, model);
}

Folder start_draft(const Folder &part) {
    if (access((part / "table.dat").c_str(), W_OK) != 0 || access(part.c_str(), W_OK) != 0)
        throw AipsError(String("it cannot be written: ") + strerror(errno));
    const Folder draft = draft_of(part);
    make_hidden_folder(part / hidden, part);
    make_hidden_folder(draft, part);
    for (const fs::path &file : fs::directory_iterator(part)) {
        const fs::path name = file.filename();
        std::error_code unlinkable;
        if (manager_of(file) >= 0)
            fs::create_hard_link(fs::canonical(file), draft / name, unlinkable);
        if (unlinkable || name == "table.dat" || name == "table.lock" || name == "table.info")
            fs::copy_file(file, draft / name);
    }
    return draft;
}

void keep_old_layout(const Folder &part) { fs::copy_file(new_layout(part), old_layout(part)); }

static std::set<long> managers_in(const Folder &part) {
    const Record managers = open_unlocked(part).dataManagerInfo();
    std::set<long> numbers;
    for (uInt k = 0; k < managers.nfields(); k++)
        numbers.insert(managers.subRecord(k).asuInt("SEQNR"));
    return numbers;
}

static std::vector<fs::path> files_in(const Folder &folder) {
    return {fs::directory_iterator(folder), fs::directory_iterator()};
}

static void move_storage_in(const Folder &part) {
    const std::set<long> old = managers_in(part);
    const auto prepare = [&](const fs::path &file) {
        adopt(file, part / "table.dat");
        synchronise(file);
    };
    for (const fs::path &file : files_in(draft_of(part))) {
        if (manager_of(file) < 0 || old.count(manager_of(file))) continue;
        prepare(file);
        fs::rename(file, part / file.filename());
    }
    prepare(old_layout(part));
    prepare(new_layout(part));
    synchronise(part);
}

// casacore refuses a table whose lock file counts other columns than table.dat. No counts at all
// suit both layouts, provided that table.dat has the true count of rows.
static void clear_counts(const Folder &part) {
    if (!fs::exists(part / "table.lock")) return;
    fs::resize_file(part / "table.lock", WAITING_LIST_BYTES);
    synchronise(part / "table.lock");
}

// They tell a program that has the table open that it has changed.
static void publish_counts(const Folder &part) {
    std::ifstream from(draft_of(part) / "table.lock", std::ios::binary);
    std::ofstream to(part / "table.lock", std::ios::binary | std::ios::in);
    from.seekg(WAITING_LIST_BYTES);
    to.seekp(WAITING_LIST_BYTES) << from.rdbuf() << std::flush;
    if (!to) clear_counts(part);
}

static void commit_alone(const Folder &part) {
    fs::rename(old_layout(part), part / "table.dat");
    synchronise(part);
    clear_counts(part);
    fs::rename(new_layout(part), part / "table.dat");
    synchronise(part);
}

static void point(const fs::path &link, const fs::path &target, const Folder &scratch) {
    fs::create_symlink(target.lexically_relative(link.parent_path()), scratch / "link");
    fs::rename(scratch / "link", link);
    synchronise(link.parent_path());
}

// A set that joins others opens only if they have the same columns, so all must change in one step.
// For a moment each table.dat is a link that leads through one shared link, which is then turned.
static void commit_together(const Folder &whole, const std::vector<Folder> &parts) {
    const Folder shared = whole / hidden;
    make_hidden_folder(shared, whole);
    for (const auto &[side, layout] : {std::pair{"old", old_layout}, {"new", new_layout}}) {
        make_hidden_folder(shared / side, whole);
        for (size_t k = 0; k < parts.size(); k++) {
            const fs::path copy = shared / side / std::to_string(k);
            fs::copy_file(layout(parts[k]), copy);
            synchronise(copy);
        }
        synchronise(shared / side);
    }
    point(shared / "layouts", shared / "old", shared);
    for (size_t k = 0; k < parts.size(); k++) {
        point(parts[k] / "table.dat", shared / "layouts" / std::to_string(k), parts[k] / hidden);
        clear_counts(parts[k]);
    }
    point(shared / "layouts", shared / "new", shared);
}

void commit_drafts(const LockedSet &set) {
    for (const Folder &part : set.parts) move_storage_in(part);
    if (set.parts.size() == 1)
        commit_alone(set.parts[0]);
    else
        commit_together(set.folder, set.parts);
    for (const Folder &part : set.parts) publish_counts(part);
}

// Turns a table.dat that commit_together has made a link back into a file.
static void settle(const Folder &part) {
    const fs::path layout = part / "table.dat", copy = part / hidden / "settled.dat";
    if (!fs::is_symlink(layout) || fs::read_symlink(layout).string().find(hidden) == String::npos)
        return;
    fs::copy_file(layout, copy, fs::copy_options::overwrite_existing);
    adopt(copy, layout);
    synchronise(copy);
    fs::rename(copy, layout);
    synchronise(part);
}

// The hidden folder goes last, since it is the sign that there is something to sweep.
void sweep_drafts(const LockedSet &set) {
    for (const Folder &part : set.parts) {
        if (!fs::exists(part / hidden)) continue;
        fs::remove_all(draft_of(part)); // makes room on a full disk
        settle(part);
        const std::set<long> live = managers_in(part);
        for (const fs::path &file : files_in(part))
            if (manager_of(file) >= 0 && !live.count(manager_of(file))) fs::remove(file);
        fs::remove_all(part / hidden);
    }
    fs::remove_all(set.folder / hidden);
}
