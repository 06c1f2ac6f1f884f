#include <cstdio>
#include <mutex>
#include <thread>

struct PerThread {
    int uses = 0;
    ~PerThread()
    {
        std::printf("ended after %d\n", uses);
    }
};

inline thread_local PerThread own;
static std::once_flag once;
static int value;

static void work()
{
    own.uses++;
    std::call_once(once, [] { value += 42; });
}

extern "C" int entry()
{
    work();
    std::thread(work).join();
    work();
    return value;
}
