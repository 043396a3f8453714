#include "controlplane/log/slot_index.hpp"
#include "precompiled/standard.hpp"
