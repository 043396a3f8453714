#include "cli/bench/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace sherd::cli::bench {
namespace {

constexpr double width = 540;
constexpr double height = 330;
constexpr double left = 74;
constexpr double right = width - 28;
constexpr double top = 56;
constexpr double bottom = height - 46;
constexpr double legend_step = 112;
constexpr size_t most_marked_points = 40;
/// Okabe and Ito's, which the colour-blind can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7"};

bool fits(const Axis& axis, double value) { return std::isfinite(value) && (!axis.logarithmic || value > 0); }
bool fits(const Plot& plot, Point point) { return fits(plot.x, point.x) && fits(plot.y, point.y); }

struct Scale {
  std::vector<double> ticks;
  bool logarithmic;
  double from;
  double to;

  double place(double value) const {
    const auto spread = [&](double number) { return logarithmic ? std::log10(number) : number; };
    const double first = spread(ticks.front());
    return from + (to - from) * (spread(value) - first) / (spread(ticks.back()) - first);
  }
};

Scale scale_for(const Plot& plot, const Axis& axis, double Point::* coordinate, double from, double to) {
  double least = HUGE_VAL;
  double most = 0;
  for (const Series& series : plot.series) {
    for (const Point point : series.points) {
      if (!fits(plot, point)) continue;
      least = std::min(least, point.*coordinate);
      most = std::max(most, point.*coordinate);
    }
  }
  return {ticks_for(least, most, axis.logarithmic), axis.logarithmic, from, to};
}

std::string label(double x, double y, std::string_view anchor, std::string_view text, std::string_view extra = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor, extra,
                     escape_markup(text));
}

std::string draw_frame(const Plot& plot, const Scale& x, const Scale& y) {
  std::string svg;
  for (const Point stretch : plot.shaded) {
    const double from = std::clamp(x.place(stretch.x), left, right);
    const double to = std::clamp(x.place(stretch.y), from, right);
    svg += fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="#f0f0f0"/>)", from, top, to - from,
                       bottom - top);
  }
  std::string grid;
  for (const double tick : x.ticks) {
    grid += fmt::format("M{:.1f} {}V{}", x.place(tick), top, bottom);
    svg += label(x.place(tick), bottom + 16, "middle", plot.x.show(tick));
  }
  for (const double tick : y.ticks) {
    grid += fmt::format("M{} {:.1f}H{}", left, y.place(tick), right);
    svg += label(left - 6, y.place(tick) + 4, "end", plot.y.show(tick));
  }
  svg += fmt::format(R"(<path d="{}" stroke="#dcdcdc" fill="none"/>)", grid);
  svg += label(left, 20, "start", plot.title, R"( font-size="14" font-weight="bold")");
  svg += label((left + right) / 2, height - 10, "middle", plot.x.title);
  return svg + label(-(top + bottom) / 2, 16, "middle", plot.y.title, R"-( transform="rotate(-90)")-");
}

std::string draw_series(const Plot& plot, size_t index, const Scale& x, const Scale& y) {
  const Series& series = plot.series[index];
  const std::vector<Point>& points = series.points;
  const char* colour = colours[index % colours.size()];
  const double legend = left + legend_step * static_cast<double>(index);
  std::string path = fmt::format("M{} 38h20", legend);
  std::string marks;
  bool joined = false;
  for (size_t at = 0; at < points.size(); ++at) {
    if (!fits(plot, points[at])) {
      joined = false;
      continue;
    }
    const Point place{x.place(points[at].x), y.place(points[at].y)};
    path += fmt::format("{}{:.1f} {:.1f}", joined ? 'L' : 'M', place.x, place.y);
    const bool alone = !joined && (at + 1 == points.size() || !fits(plot, points[at + 1]));
    if (alone || (points.size() <= most_marked_points && !series.dashed)) {
      marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)", place.x, place.y, colour);
    }
    joined = true;
  }
  return fmt::format(R"(<path d="{}" stroke="{}" stroke-width="1.6" stroke-linejoin="round" fill="none"{}/>)", path,
                     colour, series.dashed ? R"( stroke-dasharray="4 3")" : "") +
         marks + label(legend + 25, 42, "start", series.name);
}

}  // namespace

std::vector<double> ticks_for(double least, double most, bool logarithmic) {
  if (most <= 0) least = most = 1;
  std::vector<double> ticks;
  if (logarithmic) {
    const auto first = static_cast<int>(std::floor(std::log10(least) + 1e-9));
    const int last = std::max(first + 1, static_cast<int>(std::ceil(std::log10(most) - 1e-9)));
    for (int power = first; power <= last; ++power) ticks.push_back(std::pow(10.0, power));
    return ticks;
  }
  constexpr double most_steps = 7;
  const double decade = std::pow(10.0, std::floor(std::log10(most / most_steps)));
  double step = decade;
  for (const double multiple : {2, 5, 10}) {
    if (step * most_steps < most) step = decade * multiple;
  }
  const auto steps = static_cast<int>(std::ceil(most / step - 1e-9));
  for (int index = 0; index <= steps; ++index) ticks.push_back(index * step);
  return ticks;
}

std::string draw_svg(const Plot& plot) {
  const Scale x = scale_for(plot, plot.x, &Point::x, left, right);
  const Scale y = scale_for(plot, plot.y, &Point::y, bottom, top);
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )"
      R"(font-family="sans-serif" font-size="12" fill="#222"><title>{2}</title>)"
      R"(<rect width="{0}" height="{1}" fill="#fff"/>)",
      width, height, escape_markup(plot.title));
  svg += draw_frame(plot, x, y);
  for (size_t index = 0; index < plot.series.size(); ++index) svg += draw_series(plot, index, x, y);
  return svg + "</svg>\n";
}

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace sherd::cli::bench
