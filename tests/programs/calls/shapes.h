#ifndef SHAPES_H
#define SHAPES_H

namespace geometry
{
struct Shape {
    virtual ~Shape() = default;
    virtual int area(const int *scale) const = 0;
};

Shape *make_shape(int kind);
int peek(const int *place);
} // namespace geometry

#endif
