// The casacore plug-in. Its arrays have their axes in the opposite order to ours.
#include "io/file.h"
#include "radio/table.h"
#include <casacore/measures/Measures/MDirection.h>
#include <casacore/measures/TableMeasures/ArrayMeasColumn.h>
#include <casacore/tables/DataMan/DataManInfo.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>
#include <casacore/tables/Tables.h>
#include <cstring>
#include <utility>

using namespace casacore;

static Table open_table(const rille_table_column *column, Table::TableOption way = Table::Old) {
    const Table whole(column->path, TableLock(TableLock::AutoNoReadLocking), way);
    return column->part ? whole.keywordSet().asTable(column->part) : whole;
}

static Vector<rownr_t> rows_of(const rille_table_column *column, const Table &table) {
    Vector<rownr_t> rows(column->rows ? column->rows->size : table.nrow());
    for (size_t k = 0; k < rows.size(); k++) {
        rows[k] = column->rows ? reinterpret_cast<const int64_t *>(column->rows->data)[k] : k;
        if (rows[k] >= table.nrow()) throw AipsError("it refers to a row that is not there");
    }
    return rows;
}

// Of one cell, and the part of it that is wanted.
static Slicer slice_of(const rille_table_column *column, IPosition shape) {
    IPosition start(shape.size(), 0);
    if (column->channel_count == 0) return Slicer(start, shape);
    if (shape.size() != 2 || column->first_channel + column->channel_count > shape[1])
        throw AipsError(std::string("the shape of ") + column->name +
                        " does not fit its spectral window");
    start[1] = column->first_channel, shape[1] = column->channel_count;
    return Slicer(start, shape);
}

template <typename T>
static rille_status read_as(const rille_table_column *column, const Table &table,
                            const Vector<rownr_t> &rows, rille_dtype dtype, rille_context *host,
                            rille_array **out, rille_error *err) {
    const TableColumn cells(table, column->name);
    const bool is_scalar = cells.columnDesc().isScalar();
    const Slicer slice = is_scalar ? Slicer() : slice_of(column, cells.shape(rows[0]));
    IPosition shape =
        (is_scalar ? IPosition() : slice.length()).concatenate(IPosition(1, rows.size()));
    if (shape.size() > RILLE_MAX_RANK) throw AipsError("a column has too many axes");
    rille_shape ours = {int(shape.size())};
    for (int axis = 0; axis < ours.rank; axis++) ours.length[axis] = shape[ours.rank - 1 - axis];
    RILLE_TRY(rille_array_create(host, dtype, ours, out, err));
    const int64_t total = rows.size(), stride = (*out)->size / total,
                  step = 1 + RILLE_FILE_PIECE / (stride * sizeof(T) + 1);
    for (int64_t done = 0; done < total; done += step) {
        const int64_t count = shape[shape.size() - 1] = std::min(step, total - done);
        Array<T> target(shape, reinterpret_cast<T *>((*out)->data) + done * stride, SHARE);
        const RefRows ranges(Vector<rownr_t>(rows(Slice(done, count)).copy()), false, true);
        if (is_scalar) {
            Vector<T> list(target);
            ScalarColumn<T>(cells).getColumnCells(ranges, list);
        } else if (slice.length() == cells.shape(rows[0])) {
            ArrayColumn<T>(cells).getColumnCells(ranges, target);
        } else {
            ArrayColumn<T>(cells).getColumnCells(ranges, slice, target);
        }
        RILLE_TRY(rille_progress_report("reading", done + count, total, err));
    }
    return RILLE_OK;
}

static rille_status read_column(const rille_table_column *column, rille_context *host,
                                rille_array **out, rille_error *err) {
    const Table table = open_table(column);
    const Vector<rownr_t> rows = rows_of(column, table);
    if (rows.empty() || !table.tableDesc().isColumn(column->name)) return RILLE_OK;
    const TableColumn cells(table, column->name);
    if (!cells.isDefined(rows[0]) || !cells.hasContent(rows[0])) return RILLE_OK;
    switch (cells.columnDesc().dataType()) {
    case TpBool: return read_as<Bool>(column, table, rows, RILLE_BOOL, host, out, err);
    case TpInt: return read_as<Int>(column, table, rows, RILLE_INT32, host, out, err);
    case TpFloat: return read_as<Float>(column, table, rows, RILLE_FLOAT32, host, out, err);
    case TpDouble: return read_as<Double>(column, table, rows, RILLE_FLOAT64, host, out, err);
    case TpComplex: return read_as<Complex>(column, table, rows, RILLE_COMPLEX64, host, out, err);
    case TpDComplex:
        return read_as<DComplex>(column, table, rows, RILLE_COMPLEX128, host, out, err);
    default: break;
    }
    std::string joined;
    for (const rownr_t row : rows) joined += cells.asString(row).c_str() + std::string(1, '\0');
    return rille_array_from_host(host, RILLE_UINT8, {1, {int64_t(joined.size())}}, joined.data(),
                                 out, err);
}

static rille_status read_direction(const rille_table_column *column, rille_table_direction *out,
                                   rille_error *) {
    const Table table = open_table(column);
    const Array<MDirection> terms =
        ArrayMeasColumn<MDirection>(table, column->name)(rows_of(column, table)[0]);
    if (terms.empty()) throw AipsError("a field has no direction");
    const MDirection &direction = *terms.begin();
    *out = {direction.getValue().getLong(), direction.getValue().getLat()};
    snprintf(out->frame, sizeof out->frame, "%s", direction.getRefString().c_str());
    return RILLE_OK;
}

// An empty column in files of its own, described as the old one if there is one.
static void add_draft(Table &table, const String &name, const String &draft) {
    ArrayColumnDesc<Complex> description(draft, 2);
    if (table.tableDesc().isColumn(name)) {
        const ColumnDesc &old = table.tableDesc().columnDesc(name);
        if (old.isFixedShape() && old.isArray()) description.setShape(old.shape());
        description.comment() = old.comment();
        description.rwKeywordSet() = TableColumn(table, name).keywordSet();
    }
    const IPosition cell = max(TableColumn(table, "DATA").shape(0), IPosition(2, 1, 1));
    const IPosition tile(3, cell[0], cell[1], 1 + 32768 / cell.product());
    table.addColumn(
        description,
        TiledShapeStMan(DataManInfo::uniqueName(table.dataManagerInfo(), "Tiled" + name), tile));
}

struct source_row {
    const rille_table_piece *piece;
    const Complex *values;
};

static void fill_cell(Matrix<Complex> cell, const source_row &source, int64_t products) {
    const rille_table_piece &piece = *source.piece;
    const int64_t first = slice_of(&piece.target, cell.shape()).start()[1];
    if (cell.shape()[0] != piece.product_count) throw AipsError("a cell does not fit its products");
    for (int64_t channel = 0; channel < piece.target.channel_count; channel++)
        for (int k = 0; k < piece.product_count; k++)
            cell(k, first + channel) =
                source.values[(piece.first_given + channel) * products + piece.order[k]];
}

// Cells that the old column leaves undefined stay so, unless they are written.
static rille_status fill_draft(Table &table, const String &name, const String &draft,
                               const std::vector<source_row> &sources, int64_t products,
                               rille_error *err) {
    const bool is_new = !table.tableDesc().isColumn(name);
    const TableColumn model(table, "DATA");
    const ArrayColumn<Complex> old(table, is_new ? draft : name);
    ArrayColumn<Complex> cells(table, draft);
    for (rownr_t row = 0; row < table.nrow(); row++) {
        if (row % 256 == 0) RILLE_TRY(rille_progress_report("writing", row, table.nrow(), err));
        const bool is_kept = !is_new && old.isDefined(row);
        if (!is_new && !is_kept && !sources[row].piece) continue;
        const Array<Complex> cell =
            is_kept ? old.get(row) : Array<Complex>(model.shape(row), Complex());
        if (sources[row].piece) fill_cell(cell, sources[row], products);
        cells.put(row, cell);
    }
    table.flush(true);
    return rille_progress_report("writing", table.nrow(), table.nrow(), err);
}

// canRemoveColumn overlooks that any column can go together with a storage manager of its own.
static bool can_remove(const Table &table, const String &name) {
    return table.canRemoveColumn(name) || table.findDataManager(name, true)->ncolumn() == 1;
}

static void remove_any(Table &table, const String &name) {
    if (table.tableDesc().isColumn(name)) table.removeColumn(name);
}

static rille_status write_column(const rille_table_column *column, const rille_table_piece *pieces,
                                 int64_t count, const rille_array *values, rille_error *err) {
    Table table = open_table(column, Table::Update);
    const String name = column->name, draft = name + "_RILLE_NEW", retired = name + "_RILLE_OLD";
    const bool is_new = !table.tableDesc().isColumn(name);
    if (!table.isRootTable() || !(is_new || can_remove(table, name)))
        return RILLE_INVALID(err,
                             "its column %.60s shares its storage with others, and so cannot "
                             "be replaced safely; write another, or into a plain copy",
                             column->name);
    std::vector<source_row> sources(table.nrow());
    for (const rille_table_piece *piece = pieces; piece < pieces + count; piece++) {
        const Complex *given = reinterpret_cast<const Complex *>(values->data);
        for (const rownr_t row : rows_of(&piece->target, table))
            sources[row] = {piece, std::exchange(given, given + values->stride[0])};
    }
    remove_any(table, draft); // of a process that was killed
    remove_any(table, retired);
    rille_status status;
    try {
        add_draft(table, name, draft);
        status = fill_draft(table, name, draft, sources, values->shape.length[2], err);
    } catch (const std::exception &failure) {
        status = RILLE_FAIL(err, RILLE_EIO, "%s", failure.what());
    }
    if (status == RILLE_OK) {
        if (!is_new) table.renameColumn(retired, name);
        table.renameColumn(name, draft);
        table.flush(true);
    }
    remove_any(table, status == RILLE_OK ? retired : draft);
    table.flush(true);
    return status;
}

// No exception may reach C.
template <auto call, typename... Arguments>
static rille_status caught(const rille_table_column *column, Arguments... arguments) {
    rille_error *err = std::get<rille_error *>(std::make_tuple(arguments...));
    try {
        return call(column, arguments...);
    } catch (const std::bad_alloc &) {
        return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
    } catch (const std::exception &failure) {
        return RILLE_FAIL(err, RILLE_EIO, "%s", failure.what());
    }
}

RILLE_API const void *rille_plugin(const char *build) {
    static const rille_table_access access = {
        caught<read_column, rille_context *, rille_array **, rille_error *>,
        caught<read_direction, rille_table_direction *, rille_error *>,
        caught<write_column, const rille_table_piece *, int64_t, const rille_array *,
               rille_error *>};
    return strcmp(build, RILLE_BUILD) == 0 ? &access : nullptr;
}
