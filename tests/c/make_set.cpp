// make_set UVFITS SET [split|by_row]: a Measurement Set by casacore's own importer. With `split`,
// every second row belongs to a second field. With `by_row` there is no WEIGHT_SPECTRUM, and the
// WEIGHT of row r and product p, each from 1, is 10 r + p.
#include <casacore/msfits/MSFits/MSFitsInput.h>
#include <casacore/tables/Tables.h>

using namespace casacore;

static void weigh_by_row(Table &set) {
    set.removeColumn("WEIGHT_SPECTRUM");
    ArrayColumn<Float> weights(set, "WEIGHT");
    for (rownr_t row = 0; row < set.nrow(); row++) {
        Vector<Float> cell = weights.get(row);
        for (size_t k = 0; k < cell.size(); k++) cell[k] = Float(10 * (row + 1) + k + 1);
        weights.put(row, cell);
    }
}

static void split_fields(Table &set) {
    Table fields = set.rwKeywordSet().asTable("FIELD");
    fields.reopenRW();
    fields.addRow();
    TableRow row(fields);
    row.put(1, TableRecord(row.get(0)));
    ScalarColumn<String>(fields, "NAME").put(1, "other");
    ScalarColumn<Int> numbers(set, "FIELD_ID");
    for (rownr_t k = 1; k < set.nrow(); k += 2) numbers.put(k, 1);
}

int main(int count, char **words) {
    if (count < 3) return 2;
    MSFitsInput(words[2], words[1]).readFitsFile();
    if (count == 3) return 0;
    Table set(words[2], Table::Update);
    (String(words[3]) == "split" ? split_fields : weigh_by_row)(set);
}
