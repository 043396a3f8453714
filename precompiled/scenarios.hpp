#include <catch2/catch.hpp>

#include "precompiled/standard.hpp"
#include "tests/scenarios/stored_shares.hpp"
