// The casacore plug-in. Its arrays have their axes in the opposite order to ours.
#include "radio/table.h"
#include <casacore/measures/Measures/MDirection.h>
#include <casacore/measures/TableMeasures/ArrayMeasColumn.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>
#include <casacore/tables/Tables.h>
#include <cstring>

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
    const IPosition shape =
        (is_scalar ? IPosition() : slice.length()).concatenate(IPosition(1, rows.size()));
    if (shape.size() > RILLE_MAX_RANK) throw AipsError("a column has too many axes");
    rille_shape ours = {int(shape.size())};
    for (int axis = 0; axis < ours.rank; axis++) ours.length[axis] = shape[ours.rank - 1 - axis];
    RILLE_TRY(rille_array_create(host, dtype, ours, out, err));
    Array<T> target(shape, reinterpret_cast<T *>((*out)->data), SHARE);
    const RefRows ranges(rows, false, true);
    if (is_scalar) {
        Vector<T> list(target);
        ScalarColumn<T>(cells).getColumnCells(ranges, list);
    } else if (slice.length() == cells.shape(rows[0])) {
        ArrayColumn<T>(cells).getColumnCells(ranges, target);
    } else {
        ArrayColumn<T>(cells).getColumnCells(ranges, slice, target);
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

static void add_column(Table &table, const char *name) {
    const TableColumn model(table, "DATA");
    const IPosition cell = model.shape(0), tile(3, cell[0], cell[1], 1 + 32768 / cell.product());
    table.addColumn(ArrayColumnDesc<Complex>(name, 2),
                    TiledShapeStMan(std::string("Tiled") + name, tile));
    ArrayColumn<Complex> added(table, name);
    for (rownr_t row = 0; row < table.nrow(); row++)
        added.put(row, Array<Complex>(model.shape(row), Complex()));
}

static rille_status write_column(const rille_table_column *column, const rille_array *values,
                                 rille_error *) {
    Table table = open_table(column, Table::Update);
    const Vector<rownr_t> rows = rows_of(column, table);
    const int64_t *length = values->shape.length;
    const Array<Complex> given(IPosition(3, length[2], length[1], length[0]),
                               reinterpret_cast<Complex *>(values->data), SHARE);
    if (!table.tableDesc().isColumn(column->name)) add_column(table, column->name);
    ArrayColumn<Complex> cells(table, column->name);
    const TableColumn model(table, "DATA");
    for (const rownr_t row : rows)
        if (!cells.isDefined(row)) cells.put(row, Array<Complex>(model.shape(row), Complex()));
    cells.putColumnCells(RefRows(rows, false, true), slice_of(column, model.shape(rows[0])), given);
    table.flush(true);
    return RILLE_OK;
}

// No exception may reach C.
template <auto call, typename... Arguments>
static rille_status caught(const rille_table_column *column, Arguments... arguments) {
    rille_error *err = std::get<rille_error *>(std::make_tuple(arguments...));
    try {
        return call(column, arguments...);
    } catch (const std::exception &failure) {
        return RILLE_FAIL(err, RILLE_EIO, "%s", failure.what());
    }
}

RILLE_API const void *rille_plugin(const char *build) {
    static const rille_table_access access = {
        caught<read_column, rille_context *, rille_array **, rille_error *>,
        caught<read_direction, rille_table_direction *, rille_error *>,
        caught<write_column, const rille_array *, rille_error *>};
    return strcmp(build, RILLE_BUILD) == 0 ? &access : nullptr;
}
