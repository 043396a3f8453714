#include "precompiled/standard.hpp"
#include "protocol/cluster.hpp"
#include "protocol/milestone.hpp"
