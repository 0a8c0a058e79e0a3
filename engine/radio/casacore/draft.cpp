#include "draft.hpp"
#include "commit.hpp"
#include "dysco.hpp"
#include <casacore/tables/DataMan/DataManInfo.h>
#include <casacore/tables/DataMan/IncrementalStMan.h>
#include <casacore/tables/DataMan/StandardStMan.h>
#include <casacore/tables/DataMan/TiledColumnStMan.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>

using namespace casacore;
namespace fs = std::filesystem;

enum { TILE_ELEMENTS = 32768, BUCKET_BYTES = 32768, ROWS_PER_REPORT = 4096 };

Draft::Draft(const Folder &part) : folder(part), original(open_unlocked(part)) {
    if (original.storageOption().option() != StorageOption::SepFile)
        throw AipsError("it keeps all its columns in one file, which cannot be changed safely; "
                        "write into a plain copy");
    const Folder copy = start_draft(folder);
    table = Table(copy.string(), TableLock(TableLock::PermanentLocking), Table::Update);
    table.rwKeywordSet(); // makes it write table.dat, with the true count of rows
    table.flush();
    keep_old_layout(folder);
}

static Vector<String> columns_sharing(const Table &table, const String &name) {
    const Record managers = table.dataManagerInfo();
    for (uInt k = 0; k < managers.nfields(); k++) {
        const Vector<String> names = managers.subRecord(k).asArrayString("COLUMNS");
        if (std::find(names.begin(), names.end(), name) != names.end()) return names;
    }
    return Vector<String>(1, name);
}

// A tiled manager takes on the definition of a hypercolumn of its name, so it must not have one.
static String unused_name(const Table &table, String name) {
    const Record managers = table.dataManagerInfo();
    while (DataManInfo::uniqueName(managers, name) != name || table.tableDesc().isHypercolumn(name))
        name += "_";
    return name;
}

// `like` has a cell of a shape that the new column's will have.
void Draft::add_alone(const ColumnDesc &description, const TableColumn &like) {
    const String name = unused_name(table, "Tiled" + description.name());
    const bool is_numeric = with_type(description.dataType(), [](auto, rille_dtype) {});
    IPosition cell = description.shape();
    if (cell.empty() && description.isArray() && like.isDefined(0)) cell = like.shape(0);
    if (cell.empty() || cell.product() == 0 || !is_numeric)
        return table.addColumn(description, StandardStMan(name, BUCKET_BYTES));
    const IPosition tile = cell.concatenate(
        IPosition(1, std::clamp<Int64>(TILE_ELEMENTS / cell.product(), 1, table.nrow())));
    if (description.isFixedShape())
        return table.addColumn(description, TiledColumnStMan(name, tile));
    ColumnDesc ranked = description;
    if (ranked.ndim() <= 0) ranked.setNdim(cell.size());
    table.addColumn(ranked, TiledShapeStMan(name, tile));
}

// Shapes are set now and in order, since a tiled manager is slow to place a row between others.
void Draft::expect(const String &name, const TableColumn &from, bool is_zeros) {
    if (!is_zeros) check_complete(original, from.columnDesc().name());
    pending.erase(name);
    pending.emplace(name, Pending{from, is_zeros, std::vector<bool>(rows())});
    const ColumnDesc &description = table.tableDesc().columnDesc(name);
    if (!description.isArray() || description.isFixedShape()) return;
    if (table.findDataManager(name, true)->dataManagerType() != "TiledShapeStMan") return;
    ArrayColumnBase cells{TableColumn(table, name)};
    for (rownr_t row = 0; row < rows(); row++)
        if (from.isDefined(row)) cells.setShape(row, from.shape(row));
}

// The other columns of a general manager stay together in a new one of its kind. Those of a tiled
// or compressing one part, and are stored plainly: to compress them again would change them.
void Draft::drop_manager(const String &name) {
    const DataManager &old = *table.findDataManager(name, true);
    if (!old.isStorageManager())
        throw AipsError("its column " + name + " is computed by " + old.dataManagerType() +
                        ", and cannot be replaced; write into a plain copy");
    const bool is_general =
        old.dataManagerType() == "StandardStMan" || old.dataManagerType() == "IncrementalStMan";
    const std::unique_ptr<DataManager> successor(is_general ? old.clone() : nullptr);
    const Vector<String> sharing = columns_sharing(table, name);
    TableDesc others;
    for (const String &other : sharing)
        if (other != name) others.addColumn(table.tableDesc().columnDesc(other));
    table.removeColumn(sharing);
    if (successor && others.ncolumn() > 0) table.addColumn(others, *successor);
    for (const String &other : others.columnNames()) {
        if (!successor) add_alone(others[other], TableColumn(original, other));
        expect(other, TableColumn(original, other), false);
    }
}

static ColumnDesc describe_fresh(const Request &request, const TableColumn &source) {
    ColumnDesc description;
    const ColumnDesc &like = source.columnDesc();
    with_type(type_of(request.dtype), [&](auto zero, rille_dtype) {
        description = like.isFixedShape() ? ArrayColumnDesc<decltype(zero)>(
                                                request.name, like.shape(), ColumnDesc::FixedShape)
                                          : ArrayColumnDesc<decltype(zero)>(request.name, 2);
    });
    return description;
}

// The absence of these says that no beam has been applied, so they cannot outlive the old values.
static void take_keywords(TableRecord &own, const TableRecord &source) {
    for (const char *beam : {"LOFAR_APPLIED_BEAM_MODE", "LOFAR_APPLIED_BEAM_DIR"})
        if (own.isDefined(beam)) own.removeField(beam);
    own.merge(source, RecordInterface::OverwriteDuplicates);
}

static void set_unit(TableRecord &own, const String &unit) {
    for (const char *keyword : {"UNIT", "QuantumUnits"})
        if (own.isDefined(keyword)) own.removeField(keyword);
    if (!unit.empty()) own.define("QuantumUnits", Vector<String>(1, unit));
}

void Draft::replace(const Request &request) {
    const String name = request.name;
    const bool is_there = original.tableDesc().isColumn(name);
    const TableColumn from(original, request.start == RILLE_TABLE_KEEP ? name : request.source);
    ColumnDesc description =
        is_there ? original.tableDesc().columnDesc(name) : describe_fresh(request, from);
    if (request.takes_keywords)
        take_keywords(description.rwKeywordSet(),
                      TableColumn(original, request.source).keywordSet());
    if (request.sets_unit) set_unit(description.rwKeywordSet(), request.unit);
    if (*request.keyword) description.rwKeywordSet().define(request.keyword, request.value);
    if (is_there) drop_manager(name);
    add_alone(description, from);
    expect(name, from, request.start == RILLE_TABLE_ZEROS);
}

void Draft::fill(const String &name, const Pending &column) {
    TableColumn cells(table, name);
    for (rownr_t row = 0; row < rows(); row++) {
        if (row % ROWS_PER_REPORT == 0)
            send_reply({RILLE_TABLE_PROGRESS, int64_t(row), int64_t(rows())});
        if (column.is_written[row] || !column.from.isDefined(row)) continue;
        if (!column.is_zeros)
            cells.put(row, column.from, row, false);
        else
            with_type(cells.columnDesc().dataType(), [&](auto zero, rille_dtype) {
                using T = decltype(zero);
                ArrayColumn<T>(cells).put(row, Array<T>(column.from.shape(row), zero));
            });
    }
    send_reply({RILLE_TABLE_PROGRESS, int64_t(rows()), int64_t(rows())});
}

void Draft::finish() {
    for (const auto &[name, column] : pending) fill(name, column);
    pending.clear();
    table.flush();
    const rownr_t count = rows();
    const String copy = table.tableName();
    table = original = Table();
    if (open_unlocked(std::string(copy)).nrow() != count)
        throw AipsError("the new columns do not read back");
}
