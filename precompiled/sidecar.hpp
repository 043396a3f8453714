#include "precompiled/standard.hpp"
#include "sidecar/commands/table.hpp"
