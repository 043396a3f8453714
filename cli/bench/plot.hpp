// Line plots as SVG that needs no style sheet, script or font of its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sherd::cli::bench {

struct Axis {
  std::string title;
  /// Spells a tick.
  std::string (*show)(double);
  /// Otherwise it is linear, from zero.
  bool logarithmic = false;
};

struct Point {
  double x = 0;
  /// NaN leaves a gap in the line. So does anything that a logarithmic axis has no place for.
  double y = 0;
};

struct Series {
  std::string name;
  std::vector<Point> points;
  bool dashed = false;
};

struct Plot {
  std::string title;
  Axis x;
  Axis y;
  /// Up to four fit the legend.
  std::vector<Series> series;
  /// Stretches of x, each from its `x` to its `y`, that get a grey ground.
  std::vector<Point> shaded;
};

/// Round values that span `least` to `most`: at least two, in rising order.
std::vector<double> ticks_for(double least, double most, bool logarithmic);
std::string draw_svg(const Plot& plot);
/// Safe as the text or a quoted attribute of HTML or SVG.
std::string escape_markup(std::string_view text);

}  // namespace sherd::cli::bench
