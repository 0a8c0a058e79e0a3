#include "read.hpp"
#include "dysco.hpp"
#include "lock.hpp"
#include <casacore/casa/Containers/ValueHolder.h>
#include <casacore/casa/Quanta/Quantum.h>
#include <casacore/measures/Measures/MDirection.h>
#include <casacore/measures/Measures/MEpoch.h>
#include <casacore/measures/Measures/MFrequency.h>
#include <casacore/measures/Measures/MPosition.h>
#include <casacore/measures/Measures/Muvw.h>
#include <casacore/measures/TableMeasures/TableMeasDescBase.h>
#include <casacore/tables/Tables/TableAttr.h>
#include <filesystem>

using namespace casacore;

// No keyword names a field's ephemeris. It lies in FIELD's folder, as EPHEM<number>_<any name>.
static Table find_part(const Table &set, const std::string &part) {
    if (part.empty()) return set;
    if (set.keywordSet().isDefined(part)) {
        // People delete large tables that they have no use for, and leave the keyword.
        const bool is_there = Table::isReadable(set.keywordSet().tableAttributes(part).name());
        return is_there ? set.keywordSet().asTable(part) : Table();
    }
    if (part.rfind("EPHEM", 0) != 0) return Table();
    const std::string fields = set.keywordSet().asTable("FIELD").tableName();
    for (const auto &entry : std::filesystem::directory_iterator(fields))
        if (entry.path().filename().string().rfind(part + "_", 0) == 0)
            return Table(entry.path().string(), set.lockOptions());
    return Table();
}

static bool has_column(const Table &table, const char *name) {
    return !table.isNull() && table.tableDesc().isColumn(name);
}

static Vector<rownr_t> rows_of(const Request &request, const Table &table) {
    Vector<rownr_t> rows(request.row_count < 0 ? table.nrow() : request.rows.size());
    for (size_t k = 0; k < rows.size(); k++) {
        rows[k] = request.row_count < 0 ? k : request.rows[k];
        if (rows[k] >= table.nrow())
            throw AipsError(String("it refers to a row of ") + request.part + " that is not there");
    }
    return rows;
}

// The part of one cell that is wanted.
static Slicer slice_of(const Request &request, IPosition shape) {
    IPosition start(shape.size(), 0);
    if (request.channel_count == 0) return Slicer(start, shape);
    if (shape.size() != 2 || request.first_channel + request.channel_count > shape[1])
        throw AipsError(String("the shape of ") + request.name +
                        " does not fit its spectral window");
    start[1] = request.first_channel, shape[1] = request.channel_count;
    return Slicer(start, shape);
}

static IPosition cell_shape(const Request &request, const TableColumn &cells, rownr_t row) {
    return cells.columnDesc().isScalar() ? IPosition()
                                         : slice_of(request, cells.shape(row)).length();
}

static std::string joined_texts(const TableColumn &cells, const Vector<rownr_t> &rows) {
    std::string joined;
    for (const rownr_t row : rows) {
        const Array<String> texts = cells.columnDesc().isScalar()
                                        ? Vector<String>(1, cells.asString(row))
                                        : ArrayColumn<String>(cells).get(row);
        for (const String &text : texts) joined += text.c_str() + std::string(1, '\0');
    }
    return joined;
}

// What turns the column's numbers into the unit that is wanted. Without one they are in it already.
static double unit_factor(const Request &request, const TableColumn &cells) {
    if (!*request.unit || !cells.keywordSet().isDefined("QuantumUnits")) return 1;
    const Vector<String> units = cells.keywordSet().asValueHolder("QuantumUnits").asArrayString();
    for (const String &unit : units)
        if (unit != units[0] || (!unit.empty() && !Quantity(1, unit).isConform(request.unit)))
            throw AipsError(String("its column ") + request.name + " is in " + unit +
                            ", which cannot be turned into " + request.unit);
    return units.empty() || units[0].empty() ? 1 : Quantity(1, units[0]).getValue(request.unit);
}

static bool is_filled(const TableColumn &cells, rownr_t row) {
    return cells.isDefined(row) && cells.hasContent(row);
}

rille_table_reply describe_column(const Table &set, const Request &request) {
    const Table table = find_part(set, request.part);
    rille_table_reply reply = {RILLE_TABLE_DONE};
    if (!has_column(table, request.name) || table.nrow() == 0 || request.row_count == 0)
        return reply;
    const Vector<rownr_t> rows = rows_of(request, table);
    const TableColumn cells(table, request.name);
    if (!is_filled(cells, rows[0])) return reply;
    const auto note_type = [&](auto, rille_dtype dtype) { reply.dtype = dtype; };
    if (!with_type(cells.columnDesc().dataType(), note_type)) {
        reply.dtype = RILLE_UINT8;
        reply.shape = {1, {int64_t(joined_texts(cells, rows).size())}};
        return reply;
    }
    const IPosition cell = cell_shape(request, cells, rows[0]);
    if (cell.size() >= RILLE_MAX_RANK) throw AipsError("a column has too many axes");
    reply.shape = {int(cell.size()) + 1, {int64_t(rows.size())}};
    std::reverse_copy(cell.begin(), cell.end(), reply.shape.length + 1);
    return reply;
}

rille_table_reply survey_column(const Table &set, Request request) {
    const Table table = find_part(set, request.part);
    if (!has_column(table, request.name)) return {RILLE_TABLE_DONE};
    const TableColumn cells(table, request.name);
    for (const rownr_t row : rows_of(request, table)) {
        if (!is_filled(cells, row)) continue;
        request.row_count = 1, request.rows = {row};
        return describe_column(set, request);
    }
    return {RILLE_TABLE_DONE};
}

static void send_piece(const void *bytes, size_t size, int64_t done, int64_t total) {
    send_reply({RILLE_TABLE_PIECE_FOLLOWS, done, total, int64_t(size)});
    send_bytes(bytes, size);
}

template <typename T>
static Array<T> get_cells(const Request &request, const TableColumn &cells,
                          const Vector<rownr_t> &rows) {
    const RefRows ranges(rows, false, true);
    if (cells.columnDesc().isScalar()) return ScalarColumn<T>(cells).getColumnCells(ranges);
    const Slicer slice = slice_of(request, cells.shape(rows[0]));
    return slice.length() == cells.shape(rows[0])
               ? ArrayColumn<T>(cells).getColumnCells(ranges)
               : ArrayColumn<T>(cells).getColumnCells(ranges, slice);
}

// Piece by piece, so that the library takes in one while the next is read.
template <typename T>
static void send_cells(const Request &request, const TableColumn &cells,
                       const Vector<rownr_t> &rows) {
    const IPosition cell = cell_shape(request, cells, rows[0]);
    const size_t cell_bytes = (cell.empty() ? 1 : cell.product()) * sizeof(T),
                 step = 1 + RILLE_TABLE_PIECE / (cell_bytes + 1);
    const double factor = unit_factor(request, cells);
    for (size_t done = 0; done < rows.size(); done += step) {
        const size_t count = std::min(step, rows.size() - done);
        Array<T> piece = get_cells<T>(request, cells, rows(Slice(done, count)).copy());
        if (piece.size() * sizeof(T) != count * cell_bytes)
            throw AipsError(String("the cells of ") + request.name + " differ in shape");
        if constexpr (std::is_same_v<T, Double>)
            for (Double &value : piece) value *= factor;
        send_piece(piece.data(), count * cell_bytes, done + count, rows.size());
    }
}

rille_table_reply send_column(const Table &set, const Request &request) {
    const Table table = find_part(set, request.part);
    const Vector<rownr_t> rows = rows_of(request, table);
    const TableColumn cells(table, request.name);
    if (!*request.part && cells.columnDesc().isArray())
        for (const String &part : set.getPartNames(true))
            check_complete(open_unlocked(std::string(part)), request.name);
    const auto send = [&](auto zero, rille_dtype) {
        send_cells<decltype(zero)>(request, cells, rows);
    };
    if (!with_type(cells.columnDesc().dataType(), send)) {
        const std::string joined = joined_texts(cells, rows);
        send_piece(joined.data(), joined.size(), 1, 1);
    }
    return {RILLE_TABLE_DONE};
}

rille_table_reply read_keyword(const Table &set, const Request &request) {
    const Table table = find_part(set, request.part);
    if (table.isNull() || (*request.name && !has_column(table, request.name)))
        return text_reply("");
    const TableRecord keywords =
        *request.name ? TableColumn(table, request.name).keywordSet() : table.keywordSet();
    if (!keywords.isDefined(request.source)) return text_reply("");
    const ValueHolder value = keywords.asValueHolder(request.source);
    std::ostringstream text;
    if (value.dataType() == TpArrayString)
        for (const String &word : value.asArrayString()) text << (text.tellp() ? " " : "") << word;
    else
        text << value;
    return text_reply(text.str());
}

// A frame holds for a whole column, or another column gives it for each row, by name or by code.
template <typename Measure>
static String frame_of(const Table &table, const TableMeasDescBase &measure, rownr_t row) {
    if (!measure.isRefCodeVariable()) return Measure::showType(measure.getRefCode());
    const TableColumn frames(table, measure.refColumnName());
    if (frames.columnDesc().dataType() == TpString) return frames.asString(row);
    const uInt code = frames.asInt(row);
    const TableRecord about =
        TableColumn(table, measure.columnName()).keywordSet().asRecord("MEASINFO");
    if (!about.isDefined("TabRefCodes")) return Measure::showType(code);
    const Vector<uInt> codes = about.toArrayuInt("TabRefCodes");
    const Vector<String> names = about.asArrayString("TabRefTypes");
    for (size_t k = 0; k < std::min(codes.size(), names.size()); k++)
        if (codes[k] == code) return names[k];
    return "Undefined"; // as when DP3 leaves a new window's code unset
}

rille_table_reply read_frame(const Table &set, const Request &request) {
    const Table table = find_part(set, request.part);
    if (!has_column(table, request.name) ||
        !TableColumn(table, request.name).keywordSet().isDefined("MEASINFO"))
        return text_reply("");
    const std::unique_ptr<TableMeasDescBase> measure(
        TableMeasDescBase::reconstruct(table, request.name));
    if (measure->hasOffset())
        throw AipsError(String("its column ") + request.name +
                        " counts from an offset, which is not supported");
    const String kind = downcase(measure->type());
    const auto frame = kind == "epoch"       ? frame_of<MEpoch>
                       : kind == "frequency" ? frame_of<MFrequency>
                       : kind == "position"  ? frame_of<MPosition>
                       : kind == "uvw"       ? frame_of<Muvw>
                                             : frame_of<MDirection>;
    return text_reply(frame(table, *measure, rows_of(request, table)[0]));
}
