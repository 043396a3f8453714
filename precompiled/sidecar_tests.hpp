#include <catch2/catch.hpp>

#include "precompiled/standard.hpp"
#include "tests/unit/sidecar/rig.hpp"
