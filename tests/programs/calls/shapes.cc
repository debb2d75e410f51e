#include "shapes.h"

namespace geometry
{
struct Square : Shape {
    int side = 3;
    int area(const int *scale) const override
    {
        return side * side * *scale; // square
    }
};

struct Broken : Shape {
    int area(const int *scale) const override
    {
        if (*scale % 5 == 0)
            throw *scale;
        return 1;
    }
};

Shape *make_shape(int kind)
{
    return kind ? static_cast<Shape *>(new Broken) : new Square;
}

int peek(const int *place)
{
    return *place + 1;
}
} // namespace geometry
