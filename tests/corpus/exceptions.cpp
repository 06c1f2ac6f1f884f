#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

struct Shape {
    virtual ~Shape()
    {
        std::puts("unwound");
    }
};

struct Square : Shape {
    int side = 42;
};

extern "C" int entry()
{
    int side = 0;
    try {
        std::unique_ptr<Shape> shape = std::make_unique<Square>();
        side = dynamic_cast<Square &>(*shape).side;
        side = std::vector<int>().at(1);
    } catch (const std::out_of_range &) {
        try {
            throw std::runtime_error("again");
        } catch (const std::exception &error) {
            std::puts(error.what());
        }
    }
    return side;
}
