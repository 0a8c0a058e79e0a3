// rille-casacore BUILD read|write SET: serves one Measurement Set to the library, over the socket
// that is its standard input (see radio/files/table_messages.h).
//
// A child does the work. The first process only watches it, stops it when the library goes, and
// clears away the drafts that it leaves, however it ended.
#include "commit.hpp"
#include "draft.hpp"
#include "read.hpp"
#include <csignal>
#include <cstring>
#include <fstream>
#include <list>
#include <poll.h>
#include <set>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

using namespace casacore;

static bool *has_drafts; // shared by the two processes

class Server {
  public:
    Server(const Folder &path, bool for_writing) : set(path, for_writing) {}
    rille_table_reply answer(const Request &request);

  private:
    void start_drafts();
    template <typename T>
    void put(const Request &request);
    void commit();

    LockedSet set;
    std::list<Draft> drafts; // one for each part, in order
};

// Whether its rows are those of its parts, whole and in order.
static bool is_whole(const Table &table) {
    if (!table.isRootTable()) return false;
    for (const String &name : table.getPartNames())
        if (name != table.tableName() && !is_whole(open_unlocked(std::string(name)))) return false;
    return true;
}

// CASA keeps the parts of a multi-MS in its folder SUBMSS, and cannot open it once they differ in
// their columns. A part may still catch up with the others.
static void refuse_lone_column(const LockedSet &set, const String &name) {
    const Folder members = set.folder.parent_path(), whole = members.parent_path();
    if (members.filename() != "SUBMSS" || !Table::isReadable(whole.string()) ||
        set.table.tableDesc().isColumn(name))
        return;
    for (const Folder &other : std::filesystem::directory_iterator(members))
        if (Table::isReadable(other.string()) && open_unlocked(other).tableDesc().isColumn(name))
            return;
    throw AipsError("it is a part of " + whole.string() +
                    ", all of whose parts must have the same columns; save into that, to add " +
                    std::string(name));
}

void Server::start_drafts() {
    const std::set<Folder> distinct(set.parts.begin(), set.parts.end());
    if (!is_whole(set.table) || distinct.size() < set.parts.size())
        throw AipsError("it is a selection of " + set.parts[0].string() +
                        "; write into that set, or into a plain copy");
    *has_drafts = true;
    sweep_drafts(set); // of a process that was killed
    for (const Folder &part : set.parts) drafts.emplace_back(part);
}

template <typename T>
void Server::put(const Request &request) {
    IPosition shape(std::max(1, request.shape.rank - 1), 1);
    std::reverse_copy(request.shape.length + 1, request.shape.length + request.shape.rank,
                      shape.begin());
    const size_t size = shape.product(), step = 1 + RILLE_TABLE_PIECE / (size * sizeof(T) + 1);
    Vector<T> piece(std::min(step, request.rows.size()) * size);
    for (size_t k = 0; k < request.rows.size(); k++) {
        if (k % step == 0)
            receive_bytes(piece.data(), std::min(step, request.rows.size() - k) * size * sizeof(T));
        rownr_t row = request.rows[k];
        auto draft = drafts.begin();
        for (; draft != drafts.end() && row >= draft->rows(); ++draft) row -= draft->rows();
        if (draft == drafts.end()) throw AipsError("a row to be written is not there");
        draft->put(request.name, row, Array<T>(shape, piece.data() + k % step * size, SHARE));
    }
}

void Server::commit() {
    set.table = Table();
    for (Draft &draft : drafts) draft.finish();
    drafts.clear();
    commit_drafts(set);
    sweep_drafts(set);
    *has_drafts = false;
}

rille_table_reply Server::answer(const Request &request) {
    switch (request.action) {
    case RILLE_TABLE_LOCK: return text_reply(set.acquire(request.name));
    case RILLE_TABLE_DESCRIBE: return describe_column(set.table, request);
    case RILLE_TABLE_SURVEY: return survey_column(set.table, request);
    case RILLE_TABLE_READ: return send_column(set.table, request);
    case RILLE_TABLE_KEYWORD: return read_keyword(set.table, request);
    case RILLE_TABLE_FRAME: return read_frame(set.table, request);
    case RILLE_TABLE_REPLACE:
        refuse_lone_column(set, request.name);
        if (drafts.empty()) start_drafts();
        for (Draft &draft : drafts) draft.replace(request);
        break;
    case RILLE_TABLE_PUT:
        with_type(type_of(request.dtype),
                  [&](auto zero, rille_dtype) { put<decltype(zero)>(request); });
        break;
    case RILLE_TABLE_COMMIT: commit(); break;
    }
    return {RILLE_TABLE_DONE};
}

static Request receive_request() {
    Request request;
    receive_bytes(static_cast<rille_table_request *>(&request), sizeof(rille_table_request));
    request.rows.resize(std::max<int64_t>(0, request.row_count));
    receive_bytes(request.rows.data(), request.rows.size() * sizeof(rownr_t));
    return request;
}

// casacore's messages about storage name the call that failed, and not the cause.
static std::string explain(const std::string &text, int cause) {
    const auto says = [&](const char *words) { return text.find(words) != std::string::npos; };
    // A write that is cut short sets no errno, and casacore then quotes an old one.
    if (*has_drafts &&
        (cause == ENOSPC || cause == EDQUOT || cause == EFBIG || says("write error")))
        return "there is no room for a copy of the column: the disk is full, or a quota or the "
               "limit on a file's size is reached; the set is unchanged";
    if (says("is not writable") && says("/table.f")) // it tried to extend a file that it reads
        return "one of its files is cut short (" + text + ")";
    if (says("CASACORE_LDPATH"))
        return "it needs a storage manager that this casacore lacks (" +
               text.substr(0, text.find('\n')) +
               "); copy the set without that compression, with the program that wrote it";
    if (says("must have same description"))
        return "the sets that it joins differ in their columns; give each the same ones";
    return text;
}

// Nothing catches an exception: it ends up here, with no destructor run. casacore's would write
// again to a disk that is full, and throw in turn.
[[noreturn]] static void report_failure() {
    const int cause = errno;
    std::string text = "casacore gave up on it; one of its tables may be damaged";
    try {
        if (std::current_exception()) throw;
    } catch (const std::bad_alloc &) {
        text = "casacore ran out of memory; one of its tables may be damaged";
    } catch (const std::exception &failure) {
        text = failure.what();
    } catch (...) {
    }
    send_reply(text_reply(explain(text, cause), RILLE_TABLE_FAILED));
    _exit(1);
}

[[noreturn]] static void serve(char **words, bool for_writing) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::ofstream("/proc/self/oom_score_adj") << 1000; // a damaged table may ask for any memory
    std::set_terminate(report_failure);
    if (strcmp(words[1], RILLE_BUILD) != 0)
        throw AipsError(String(words[0]) + " is from another build; build or install again");
    Server server(words[3], for_writing);
    for (;;) send_reply(server.answer(receive_request()));
}

// Returns when the child has ended, by itself or because the library closed the socket.
static void watch(pid_t child, int lifeline) {
    pollfd signs[] = {{STDIN_FILENO, POLLRDHUP}, {lifeline, POLLIN}};
    while (poll(signs, 2, -1) < 0) {
    }
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    shutdown(STDIN_FILENO, SHUT_RDWR);
}

int main(int count, char **words) {
    if (count != 4) return 2;
    const bool for_writing = strcmp(words[2], "write") == 0;
    // Whether to stop is the library's decision, and a file that grows too large is an error.
    for (const int ignored : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGXFSZ}) signal(ignored, SIG_IGN);
    const rlimit no_core_file = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    closefrom(STDERR_FILENO + 1);
    has_drafts = static_cast<bool *>(
        mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    int lifeline[2];
    const pid_t child = has_drafts != MAP_FAILED && pipe(lifeline) == 0 ? fork() : -1;
    if (child < 0) return 1;
    if (child == 0) serve(words, for_writing);
    close(lifeline[1]);
    watch(child, lifeline[0]);
    if (*has_drafts) {
        // If another writer has the lock by now, it sweeps.
        LockedSet set(words[3], true);
        if (set.acquire("").empty()) sweep_drafts(set);
    }
    _exit(0);
}
