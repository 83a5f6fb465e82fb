#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <vector>

template <class T> struct Vec {
    T x, y;
    Vec operator+(const Vec &o) const { return {x + o.x, y + o.y}; }
    Vec operator*(T s) const { return {x * s, y * s}; }
};
static const std::array<float, 16> table = [] {
    std::array<float, 16> made{};
    for (int i = 0; i < 16; i++) made[i] = std::sqrt(i + 0.5f);
    return made;
}();

namespace game { namespace math {
struct Gain { float by; };
template <class T> T mix(T a, T b, float t) { return a + (b + a * -1) * t; }
float ease(float t) { return t * t; }
double ease(const Gain &gain, double t, int n = 2) { return gain.by * t * n; }
static float round(float x, float step) {
    static const float half = std::sqrt(0.25f);
    return std::floor(x / step + half) * step;
}
} }

struct Shape { virtual float area() const = 0; };
struct Square : Shape { float side; explicit Square(float s) : side(s) {} float area() const override { return side * side; } };

class Body {
    Vec<float> position;
    bool asleep;
    static int sign(float x) { return (x > 0) - (x < 0); }
public:
    void push(const Vec<float> &by, float dt) { if (!asleep) position = position + by * dt; }
    float height() const { return position.y; }
};

std::tuple<float, int, double> several(std::array<float, 3> v, float &total) {
    total += std::accumulate(v.begin(), v.end(), 0.0f);
    std::sort(v.begin(), v.end());
    return std::make_tuple(std::min(v[0], total), int(v[1]), std::max<double>(v[2], 1));
}
std::pair<float, float> objects(int n, float x) {
    if (n > 5000) throw std::range_error("too many");
    Square square(x);
    const Shape &shape = square;
    std::vector<float> list{x, 2};
    list.push_back(table[n & 15]);
    float sum = 0;
    auto add = [&](float each) { sum += each; };
    for (float each : list) add(each);
    return {shape.area(), std::pow(sum, 2) + std::abs(n)};
}
int main() { std::cout << "hello"; }
