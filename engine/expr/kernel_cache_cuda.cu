// Compiled kernels on disk. An entry is a format line, the key, the machine code's checksum and the
// machine code. It is written under a temporary name and renamed, so processes can share a folder.
// Besides the user's folder there is one among the libraries, which only the build writes.
extern "C" {
#include "core/backend.h"
}

#include "core/hash.h"
#include "expr/compiler_cuda.cuh"
#include <cinttypes>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <unistd.h>

namespace fs = std::filesystem;

static std::string digest(const std::string &bytes) {
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64,
             rille_hash(RILLE_HASH_START, bytes.data(), bytes.size()));
    return text;
}

static fs::path folder_in(const char *variable, const char *below) {
    const char *value = getenv(variable);
    return value && *value ? fs::path(value) / below : fs::path();
}

// Empty if the user has no place for a cache.
static fs::path cache_folder() {
    fs::path folder = folder_in("RILLE_CACHE", "kernels");
    if (folder.empty()) folder = folder_in("XDG_CACHE_HOME", "rille/kernels");
    return folder.empty() ? folder_in("HOME", ".cache/rille/kernels") : folder;
}

static std::string heading(const std::string &key) { return "rille kernel cache 1\n" + key + '\0'; }

static bool read_from(const fs::path &folder, const std::string &key, std::string *binary) {
    if (folder.empty()) return false;
    std::ifstream file(folder / digest(key), std::ios::binary);
    const std::string entry{std::istreambuf_iterator<char>(file), {}}, start = heading(key);
    const size_t checksum_size = digest("").size();
    if (entry.size() <= start.size() + checksum_size || entry.compare(0, start.size(), start) != 0)
        return false;
    *binary = entry.substr(start.size() + checksum_size);
    return entry.compare(start.size(), checksum_size, digest(*binary)) == 0;
}

bool rille_kernel_cache_read(const std::string &key, std::string *binary) {
    return read_from(cache_folder(), key, binary) ||
           read_from(fs::path(rille_library_folder()) / "rille/kernels", key, binary);
}

void rille_kernel_cache_write(const std::string &key, const std::string &binary) {
    const fs::path folder = cache_folder();
    if (folder.empty()) return;
    std::error_code failure;
    fs::create_directories(folder, failure);
    std::string temporary = folder / "new-XXXXXX";
    const int descriptor = mkstemp(temporary.data());
    if (descriptor < 0) return;
    const std::string entry = heading(key) + digest(binary) + binary;
    const bool written = write(descriptor, entry.data(), entry.size()) == ssize_t(entry.size());
    if (close(descriptor) == 0 && written) fs::rename(temporary, folder / digest(key), failure);
    fs::remove(temporary, failure);
}
