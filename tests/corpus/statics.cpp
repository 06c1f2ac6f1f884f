#include <iostream>
#include <string>

struct Noisy {
    const char *name;
    explicit Noisy(const char *given) noexcept : name(given)
    {
        std::cout << "made " << name << '\n';
    }
    ~Noisy()
    {
        std::cout << "ended " << name << '\n';
    }
};

static const Noisy global("global");

extern "C" int entry()
{
    static const Noisy local("local");
    return std::stoi(std::string("4") + "2");
}
