#include "precompiled/standard.hpp"
#include "protocol/partition/holder.hpp"
