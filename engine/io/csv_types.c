/* Columns of complex numbers, and those whose type an ECSV or IPAC header declares. */
#include "io/csv_column.h"
#include "rille/expr.h"
#include <string.h>

rille_status rille_csv_add_complex(const rille_csv_column *own, rille_dtype dtype,
                                   rille_bundle *columns, rille_error *err) {
    RILLE_OWNED rille_array *array = NULL, *typed = NULL;
    RILLE_TRY(
        rille_array_create_host(RILLE_COMPLEX128, RILLE_SHAPE(own->sheet->row_count), &array, err));
    for (int64_t row = 0; row < array->size; row++) {
        double *parts = (double *)array->data + 2 * row;
        if (!rille_cell_complex(rille_csv_cell(own, row), &parts[0], &parts[1])) {
            parts[1] = 0;
            if (rille_cell_read(rille_csv_cell(own, row), '.', parts) > RILLE_CELL_NUMBER)
                return rille_csv_refuse_odd_cell(own, row, err);
        }
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    RILLE_TRY(rille_array_copy(array, dtype, &typed, err));
    return rille_bundle_add(columns, own->name, typed, 0, NULL, err);
}

/* As NumPy writes them. Below a row of names they are text, as pandas reads them, unless asked. */
bool rille_csv_holds_complex(const rille_csv_column *own) {
    const rille_sheet *sheet = own->sheet;
    if (sheet->heading.written && !sheet->is_heading_comment && !own->is_forced) return false;
    for (int64_t row = 0; row < sheet->row_count && (row == 0 || own->is_forced); row++)
        if ((own->is_forced || *rille_csv_cell(own, row) == '(') &&
            rille_cell_complex(rille_csv_cell(own, row), &(double){0}, &(double){0}))
            return true;
    return false;
}

/* The type that holds one of ECSV's or IPAC's, or RILLE_DTYPE_COUNT for text. */
static rille_dtype declared_dtype(const char *type) {
    static const char *const words[RILLE_DTYPE_COUNT] = {
        [RILLE_BOOL] = "|bool|",
        [RILLE_UINT8] = "|uint8|",
        [RILLE_INT32] = "|int8|int16|uint16|int32|",
        [RILLE_INT64] = "|uint32|int64|uint64|int|integer|i|long|l|",
        [RILLE_FLOAT32] = "|float16|float32|",
        [RILLE_FLOAT64] = "|float64|float128|double|doub|d|float|f|real|r|",
        [RILLE_COMPLEX64] = "|complex64|",
        [RILLE_COMPLEX128] = "|complex128|complex256|"};
    int dtype = 0;
    while (dtype < RILLE_DTYPE_COUNT && !rille_word_has_key(type, strlen(type), words[dtype]))
        dtype++;
    return (rille_dtype)dtype;
}

/* Whether an integer type holds every value of a float64 array. */
static bool fits_type(const rille_array *array, rille_dtype dtype) {
    const double end = dtype == RILLE_UINT8 ? 256 : dtype == RILLE_INT32 ? 0x1p31 : 0x1p63;
    for (int64_t row = 0; row < array->size; row++) {
        const double value = ((const double *)array->data)[row];
        if (value != floor(value) || value >= end || value < (dtype == RILLE_UINT8 ? 0 : -end))
            return false;
    }
    return true;
}

/* Integers and booleans with gaps are float64, which has a NaN for those. */
rille_status rille_csv_add_declared(const rille_csv_column *own, const char *type,
                                    rille_bundle *columns, rille_error *err) {
    RILLE_OWNED rille_array *array = NULL, *typed = NULL;
    rille_dtype dtype = declared_dtype(type);
    if (dtype == RILLE_DTYPE_COUNT) return rille_csv_add_texts(own, columns, err);
    if (dtype >= RILLE_COMPLEX64) return rille_csv_add_complex(own, dtype, columns, err);
    rille_csv_census found;
    RILLE_TRY(
        rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(own->sheet->row_count), &array, err));
    RILLE_TRY(rille_csv_read_cells(own, (double *)array->data, &found, err));
    if (found.odd_row >= 0 && (dtype != RILLE_BOOL || found.kinds[RILLE_CELL_TEXT] > 0))
        return rille_csv_refuse_odd_cell(own, found.odd_row, err);
    if (dtype < RILLE_FLOAT32) {
        RILLE_TRY(rille_csv_keep_integers(own, array, err));
        if (array->dtype == RILLE_INT64 || !fits_type(array, dtype)) dtype = array->dtype;
    }
    RILLE_TRY(rille_array_copy(array, dtype, &typed, err));
    return rille_bundle_add(columns, own->name, typed, 0, NULL, err);
}
