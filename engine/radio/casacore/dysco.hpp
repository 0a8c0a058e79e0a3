// Dysco gives zeros for rows beyond the end of its file, where other storage managers fail.
#ifndef RILLE_RADIO_CASACORE_DYSCO_HPP
#define RILLE_RADIO_CASACORE_DYSCO_HPP

#include <casacore/tables/Tables.h>
#include <filesystem>
#include <fstream>

// Fails if a column of a plain table is in a Dysco file that lacks some of its rows. That file is a
// header, and then blocks of equal size.
inline void check_complete(const casacore::Table &table, const casacore::String &column) {
    const casacore::DataManager &manager = *table.findDataManager(column, true);
    if (manager.dataManagerType() != "DyscoStMan") return;
    const std::string path = manager.fileName();
    struct {
        uint32_t header_bytes, column_headers_at, columns, name_bytes;
    } start = {};
    struct {
        uint32_t rows, antennas, bytes;
    } block = {};
    std::ifstream file(path, std::ios::binary);
    file.read(reinterpret_cast<char *>(&start), sizeof start).ignore(start.name_bytes);
    file.read(reinterpret_cast<char *>(&block), sizeof block);
    const uint64_t blocks = block.rows > 0 ? (table.nrow() + block.rows - 1) / block.rows : 0;
    if (blocks == 0 || std::filesystem::file_size(path) < start.header_bytes + blocks * block.bytes)
        throw casacore::AipsError("its compressed column " + column +
                                  " is cut short, or was never written whole");
}

#endif
