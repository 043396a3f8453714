#include <catch2/catch.hpp>

#include "precompiled/standard.hpp"
