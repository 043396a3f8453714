#include "link/stream.hpp"
#include "precompiled/standard.hpp"
#include "protocol/byzantine/request.hpp"
