// The requests that read. casacore's arrays have their axes in the opposite order to ours.
#ifndef RILLE_RADIO_CASACORE_READ_HPP
#define RILLE_RADIO_CASACORE_READ_HPP

#include "link.hpp"

// Each takes the main table, and finds the request's part in it.
rille_table_reply describe_column(const casacore::Table &set, const Request &request);
rille_table_reply survey_column(const casacore::Table &set, Request request);
rille_table_reply send_column(const casacore::Table &set, const Request &request);
rille_table_reply read_keyword(const casacore::Table &set, const Request &request);
rille_table_reply read_frame(const casacore::Table &set, const Request &request);

#endif
